// Package record stores what must outlive the process, in Secrets in the sync's namespace.
// A sync's State goes into a Store, and comes out again on Load. Commands write Requests, and the loop reads them.
//
// A record is one head Secret, and part Secrets that hold the entries. docs/reference/record.md has the format.
//
// The head holds the format's number, the list of parts and the State without its entries. The record holds no queue of
// work: after a crash or a new commit, the plan is built again from git, the cluster and the record.
//
// A revision is stored before any of it is applied, and a member's restart before its first hook runs. A record that is
// deleted under a running sync is written again at its next change. One that is deleted between runs makes a new sync,
// which adopts what git has and prunes nothing else.
package record

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const (
	formatVersion = 1

	secretType = "gitops-ops.dev/record"
	roleLabel  = "gitops-ops.dev/record"
	syncLabel  = "gitops-ops.dev/record-of"
	dataKey    = "record"

	headRole     = "head"
	partRole     = "part"
	requestsRole = "requests"

	// maxDecompressedSize bounds what a Secret that we did not write can cost.
	maxDecompressedSize = 64 << 20
)

var (
	// ErrNoSync means that no sync has this name.
	ErrNoSync = errors.New("no such sync")
	// ErrDamaged means that the record cannot be trusted, so nothing acts on it.
	ErrDamaged = errors.New("the record is damaged")
	// ErrNewer means that a later version wrote the record.
	ErrNewer = errors.New("the record is from a newer version")
	// ErrSuperseded means that another process has written the record.
	ErrSuperseded = errors.New("another process has written this sync's record")
)

func secretName(role string, sync object.Owner) string { return "gitops-ops." + role + "." + sync.Name }

func selector(role string, sync object.Owner) string {
	return roleLabel + "=" + role + "," + syncLabel + "=" + sync.Name
}

func newSecret(role, name string, sync object.Owner, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:      name,
			Namespace: sync.Namespace,
			Labels:    map[string]string{roleLabel: role, syncLabel: sync.Name},
		},
		Type: secretType,
		Data: map[string][]byte{dataKey: data},
	}
}

// gzipWriters saves allocating a writer's tables, which are far larger than most records.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(data []byte) []byte {
	var compressed bytes.Buffer
	writer, _ := gzipWriters.Get().(*gzip.Writer) // the pool holds nothing else
	defer gzipWriters.Put(writer)
	writer.Reset(&compressed)
	_, _ = writer.Write(data) // writing to a buffer cannot fail
	_ = writer.Close()
	return compressed.Bytes()
}

func decompress(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, maxDecompressedSize))
}

func damagedError(secret string, cause error) error {
	return fmt.Errorf("%w: Secret %s: %w", ErrDamaged, secret, cause)
}

func checkFormat(secret string, format int) error {
	if format <= formatVersion {
		return nil
	}
	return fmt.Errorf("%w: Secret %s has format %d, and this version reads up to %d: upgrade gitops-ops",
		ErrNewer, secret, format, formatVersion)
}
