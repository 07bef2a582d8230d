package console

import (
	"net/http"
	"slices"

	"harbor/internal/execution/approval"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
	"harbor/internal/jsontree"
)

type approvalListData struct{ Waiting, Decided []*approval.Approval }

type approvalData struct {
	*approval.Approval
	// Superseded is set when the link was for an earlier approval of the run.
	Superseded bool
	// Completed is the number of completed calls, and Done has those that the progress lists.
	Completed string
	Done      []jsontree.Value
	// Resume is the resume script, if the playground started the run.
	Resume string
}

func (c *Console) buildApprovalsPage(r *http.Request) (page, error) {
	records, err := c.opts.Approvals.ListApprovals(r.Context())
	if err != nil {
		return page{}, err
	}
	var data approvalListData
	for _, record := range records {
		if record.Decision == grant.Undecided {
			data.Waiting = append(data.Waiting, record)
		} else {
			data.Decided = append(data.Decided, record)
		}
	}
	return page{template: "approvals", Title: "Approvals", Section: "approvals", Data: data}, nil
}

func (c *Console) buildApprovalPage(r *http.Request) (page, error) {
	record, err := c.opts.Approvals.GetApproval(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	data := approvalData{Approval: record, Superseded: record.ID != r.PathValue("id")}
	if progress, err := jsontree.ParseJSON(record.Progress); err == nil {
		data.Completed = progress.GetMember("completedCalls").GetText()
		data.Done = slices.Collect(progress.GetMember("calls").IterateItems())
	}
	if isPlayground(record.Script) {
		data.Resume = checkpoint.FormatResumeScript(record.ID)
	}
	return page{template: "approval", Title: "Approval", Section: "approvals", Data: data}, nil
}

func (c *Console) submitDecision(r *http.Request) (page, error) {
	record, err := c.opts.AdminAPI.DecideApproval(r, r.PathValue("id"), grant.Choice(r.PostFormValue("choice")))
	if err != nil {
		return page{}, err
	}
	return page{redirect: "/console/approvals/" + record.ID}, nil
}
