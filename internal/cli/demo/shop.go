package demo

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
)

type order struct {
	ID            string `json:"id"`
	Status        string `json:"status"`
	SKU           string `json:"sku"`
	Quantity      int    `json:"quantity"`
	TotalCents    int    `json:"totalCents"`
	RefundedCents int    `json:"refundedCents"`
}

type refund struct {
	ID          string `json:"id"`
	OrderID     string `json:"orderId"`
	AmountCents int    `json:"amountCents"`
	Reason      string `json:"reason,omitempty"`
}

type shop struct {
	orders  []*order
	refunds int
}

func newShop() *shop {
	return &shop{orders: []*order{
		{ID: "ord_1001", Status: "shipped", SKU: "rope-20m", Quantity: 2, TotalCents: 5800},
		{ID: "ord_1002", Status: "shipped", SKU: "anchor-10kg", Quantity: 1, TotalCents: 18900},
		{ID: "ord_1003", Status: "paid", SKU: "lantern", Quantity: 4, TotalCents: 13600},
		{ID: "ord_1004", Status: "paid", SKU: "rope-20m", Quantity: 1, TotalCents: 2900},
		{ID: "ord_1005", Status: "paid", SKU: "compass", Quantity: 3, TotalCents: 13500},
		{ID: "ord_1006", Status: "shipped", SKU: "fender", Quantity: 6, TotalCents: 11400},
	}}
}

func (s *shop) listOrders(r *http.Request) response {
	status := r.URL.Query().Get("status")
	hasStatus := func(o *order) bool { return status == "" || o.Status == status }
	return response{http.StatusOK, filterItems(s.orders, hasStatus)}
}

func (s *shop) findOrder(r *http.Request) (*order, response) {
	id := r.PathValue("orderId")
	if found := findItem(s.orders, func(o *order) bool { return o.ID == id }); found != nil {
		return found, response{http.StatusOK, found}
	}
	return nil, newErrorResponse(http.StatusNotFound, "There is no order %q.", id)
}

func (s *shop) getOrder(r *http.Request) response {
	_, result := s.findOrder(r)
	return result
}

func (s *shop) refundOrder(r *http.Request) response {
	o, notFound := s.findOrder(r)
	if o == nil {
		return notFound
	}
	var created refund
	if err := json.UnmarshalRead(r.Body, &created); err != nil {
		return newErrorResponse(http.StatusBadRequest, "The body is not a refund: %v", err)
	}
	remainingCents := o.TotalCents - o.RefundedCents
	if created.AmountCents < 1 || created.AmountCents > remainingCents {
		return newErrorResponse(http.StatusUnprocessableEntity,
			"amountCents must be positive and at most %d, which is what is left of %s.", remainingCents, o.ID)
	}
	o.RefundedCents += created.AmountCents
	if o.RefundedCents == o.TotalCents {
		o.Status = "refunded"
	}
	s.refunds++
	created.ID, created.OrderID = fmt.Sprintf("ref_%d", s.refunds), o.ID
	return response{http.StatusCreated, created}
}
