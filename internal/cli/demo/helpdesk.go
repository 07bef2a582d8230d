package demo

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
)

type ticket struct {
	ID         string `json:"id"`
	Status     string `json:"status"`
	Subject    string `json:"subject"`
	OrderID    string `json:"orderId,omitempty"`
	Resolution string `json:"resolution,omitempty"`
}

type helpdesk struct{ tickets []*ticket }

func newHelpdesk() *helpdesk {
	return &helpdesk{tickets: []*ticket{
		{ID: "tkt_1", Status: "open", Subject: "The anchor arrived bent", OrderID: "ord_1002"},
		{ID: "tkt_2", Status: "open", Subject: "When will the compasses ship?", OrderID: "ord_1005"},
		{ID: "tkt_3", Status: "closed", Subject: "Copy of an invoice", OrderID: "ord_1001", Resolution: "Sent again."},
	}}
}

func (h *helpdesk) listTickets(r *http.Request) response {
	status := r.URL.Query().Get("status")
	hasStatus := func(t *ticket) bool { return status == "" || t.Status == status }
	return response{http.StatusOK, filterItems(h.tickets, hasStatus)}
}

func (h *helpdesk) createTicket(r *http.Request) response {
	var input ticket
	if err := json.UnmarshalRead(r.Body, &input); err != nil {
		return newErrorResponse(http.StatusBadRequest, "The body is not a ticket: %v", err)
	}
	if input.Subject == "" {
		return newErrorResponse(http.StatusUnprocessableEntity, "A ticket needs a subject.")
	}
	created := &ticket{
		ID: fmt.Sprintf("tkt_%d", len(h.tickets)+1), Status: "open", Subject: input.Subject, OrderID: input.OrderID,
	}
	h.tickets = append(h.tickets, created)
	return response{http.StatusCreated, created}
}

func (h *helpdesk) closeTicket(r *http.Request) response {
	id := r.PathValue("ticketId")
	t := findItem(h.tickets, func(t *ticket) bool { return t.ID == id })
	if t == nil {
		return newErrorResponse(http.StatusNotFound, "There is no ticket %q.", id)
	}
	var input ticket
	if err := json.UnmarshalRead(r.Body, &input); err != nil {
		return newErrorResponse(http.StatusBadRequest, "The body is not a resolution: %v", err)
	}
	if t.Status == "closed" {
		return newErrorResponse(http.StatusConflict, "%s is closed already.", id)
	}
	t.Status, t.Resolution = "closed", input.Resolution
	return response{http.StatusOK, t}
}
