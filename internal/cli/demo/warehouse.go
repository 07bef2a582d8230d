package demo

import (
	"encoding/json/v2"
	"net/http"
)

const maxRestock = 1000

type product struct {
	SKU     string `json:"sku"`
	Name    string `json:"name"`
	InStock int    `json:"inStock"`
}

type warehouse struct{ products []*product }

func newWarehouse() *warehouse {
	return &warehouse{products: []*product{
		{SKU: "anchor-10kg", Name: "Anchor, 10 kg", InStock: 7},
		{SKU: "compass", Name: "Hand compass", InStock: 0},
		{SKU: "fender", Name: "Boat fender", InStock: 42},
		{SKU: "lantern", Name: "Storm lantern", InStock: 1},
		{SKU: "rope-20m", Name: "Mooring rope, 20 m", InStock: 18},
	}}
}

func (w *warehouse) listProducts(*http.Request) response { return response{http.StatusOK, w.products} }

func (w *warehouse) findProduct(r *http.Request) (*product, response) {
	sku := r.PathValue("sku")
	if found := findItem(w.products, func(p *product) bool { return p.SKU == sku }); found != nil {
		return found, response{http.StatusOK, found}
	}
	return nil, newErrorResponse(http.StatusNotFound, "There is no product %q.", sku)
}

func (w *warehouse) getProduct(r *http.Request) response {
	_, result := w.findProduct(r)
	return result
}

func (w *warehouse) restockProduct(r *http.Request) response {
	p, result := w.findProduct(r)
	if p == nil {
		return result
	}
	var delivery struct {
		Quantity int `json:"quantity"`
	}
	if err := json.UnmarshalRead(r.Body, &delivery); err != nil {
		return newErrorResponse(http.StatusBadRequest, "The body is not a restock: %v", err)
	}
	if delivery.Quantity < 1 || delivery.Quantity > maxRestock {
		return newErrorResponse(http.StatusUnprocessableEntity, "quantity must be from 1 to %d.", maxRestock)
	}
	p.InStock += delivery.Quantity
	return result
}
