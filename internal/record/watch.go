package record

import (
	"context"
	"encoding/base64"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Watcher follows every record of a namespace, or of the cluster, with one watch. Reading from it makes no request.
type Watcher struct {
	watch *kube.Watch

	mu sync.Mutex
	// parts holds each sync's decoded parts, by their sums.
	parts map[object.Owner]map[string][]*plan.Entry
}

// Stored is a record as a Watcher has last seen it. Its State has no entries.
type Stored struct {
	State
	Requests Requests
	// Err says why the record cannot be read.
	Err error

	parts []part
}

// Watch starts a Watcher, which lasts until ctx ends. The namespace is "" for all.
func Watch(ctx context.Context, client *kube.Client, namespace string, onChange func()) *Watcher {
	query := kube.Query{Resource: kube.Secrets, Namespace: namespace, Labels: roleLabel}
	return &Watcher{watch: client.Watch(ctx, query, onChange), parts: map[object.Owner]map[string][]*plan.Entry{}}
}

// State reports whether the watch is current, and if not, the last error.
func (w *Watcher) State() (current bool, err error) { return w.watch.State() }

// Versions returns, for each sync that has a record, a text that changes whenever that record does.
func (w *Watcher) Versions() map[object.Owner]string {
	versions := map[object.Owner]string{}
	for _, secret := range w.watch.All() {
		labels := object.Map(secret, "metadata", "labels")
		if labels[roleLabel] != headRole {
			continue
		}
		sync := object.Owner{Namespace: object.String(secret, "metadata", "namespace"), Name: object.String(labels, syncLabel)}
		requests := w.watch.Get(sync.Namespace, secretName(requestsRole, sync))
		versions[sync] = kube.VersionOf(secret) + " " + kube.VersionOf(requests)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.parts, func(sync object.Owner, _ map[string][]*plan.Entry) bool { return versions[sync] == "" })
	return versions
}

// Read decodes a sync's head and its requests.
func (w *Watcher) Read(sync object.Owner) Stored {
	name := secretName(headRole, sync)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{dataKey: w.data(sync, name)}}
	decoded, _, err := decodeHead(secret)
	stored := Stored{State: decoded.State, Err: err, parts: decoded.Parts}
	if data := w.data(sync, secretName(requestsRole, sync)); data != nil && err == nil {
		stored.Requests, stored.Err = decodeRequests(sync, data)
	}
	return stored
}

// Entries returns a record's entries, in no order. It decodes only the parts that it has not seen.
func (w *Watcher) Entries(sync object.Owner, stored Stored) (entries []*plan.Entry, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	decoded := make(map[string][]*plan.Entry, len(stored.parts))
	for _, each := range stored.parts {
		known, isKnown := w.parts[sync][each.Sum]
		if !isKnown {
			known, err = w.decodePart(sync, each)
			if err != nil {
				return nil, err
			}
		}
		decoded[each.Sum] = known
		entries = append(entries, known...)
	}
	w.parts[sync] = decoded
	return entries, nil
}

func (w *Watcher) decodePart(sync object.Owner, p part) (entries []*plan.Entry, err error) {
	chunks := map[string][]byte{}
	for _, name := range p.Secrets {
		if data := w.data(sync, name); data != nil {
			chunks[name] = data
		}
	}
	infos, err := p.decode(chunks)
	for _, info := range infos {
		entries = append(entries, info.entry)
	}
	return entries, err
}

// data returns nil if the Secret does not exist.
func (w *Watcher) data(sync object.Owner, name string) []byte {
	secret := w.watch.Get(sync.Namespace, name)
	if secret == nil {
		return nil
	}
	data, _ := base64.StdEncoding.DecodeString(object.String(secret, "data", dataKey)) // the server encoded it
	return data
}
