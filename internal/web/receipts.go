package web

import (
	"crypto/rand"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// receiptLifetime keeps an address that is opened again later from announcing an old action.
const receiptLifetime = time.Minute

// receipt proves that a user has just acted on a sync. Without one, any link could claim that a sync was suspended.
type receipt struct {
	token, user string
	sync        object.Owner
}

// issueReceipt returns the address of the sync's page, with a banner that says what was done.
func (r *request) issueReceipt(done string) string {
	token := rand.Text()
	r.receipts.Set(receipt{token, r.user.Name, r.known.Sync}, done, receiptLifetime)
	return r.Address(syncPath(r.known.Sync) + "?done=" + token)
}

// justDone returns the banner of the receipt in the request's address, or "".
func (r *request) justDone() string {
	done, _ := r.receipts.Get(receipt{r.http.FormValue("done"), r.user.Name, r.known.Sync})
	banner, _ := done.(string)
	return banner
}
