package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

func getHead(ctx context.Context, client *kube.Client, sync object.Owner) (*corev1.Secret, error) {
	secrets := client.Typed.CoreV1().Secrets(sync.Namespace)
	secret, err := secrets.Get(ctx, secretName(headRole, sync), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w: %q in namespace %s", ErrNoSync, sync.Name, sync.Namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the record: %w", err)
	}
	return secret, nil
}

func readHead(ctx context.Context, client *kube.Client, sync object.Owner) (head, error) {
	secret, err := getHead(ctx, client, sync)
	if err != nil {
		return head{}, err
	}
	decoded, _, err := decodeHead(secret)
	return decoded, err
}

// Peek reads a sync's state without its entries. It needs no Lease.
func Peek(ctx context.Context, client *kube.Client, sync object.Owner) (State, error) {
	decoded, err := readHead(ctx, client, sync)
	return decoded.State, err
}

// Find returns a sync's state without its entries, and its entry for one object. The entry is nil if there is none.
func Find(ctx context.Context, client *kube.Client, sync object.Owner, id object.ID) (State, *plan.Entry, error) {
	decoded, err := readHead(ctx, client, sync)
	if err != nil {
		return State{}, nil, err
	}
	return decoded.find(ctx, client, sync, id)
}

// find reads only the part that covers the id.
func (h head) find(
	ctx context.Context, client *kube.Client, sync object.Owner, id object.ID,
) (State, *plan.Entry, error) {
	index := slices.IndexFunc(h.Parts, func(p part) bool { return p.covers(id) })
	if index < 0 {
		return h.State, nil, nil
	}
	chunks := map[string][]byte{}
	for _, name := range h.Parts[index].Secrets {
		secret, err := client.Typed.CoreV1().Secrets(sync.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return State{}, nil, fmt.Errorf("reading the record: %w", err)
		}
		chunks[name] = secret.Data[dataKey]
	}
	entries, err := h.Parts[index].decode(chunks)
	for _, info := range entries {
		if info.entry.Decision.Object.ID() == id {
			return h.State, info.entry, nil
		}
	}
	return h.State, nil, err
}

// HeadReference names the object that a sync's Events are about.
func HeadReference(sync object.Owner) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: "v1",
		Kind:       "Secret",
		Namespace:  sync.Namespace,
		Name:       secretName(headRole, sync),
	}
}

// ExplainDamage adds advice on how to recover to the error of a damaged record. It returns any other error as it is.
func ExplainDamage(err error, sync object.Owner) error {
	if !errors.Is(err, ErrDamaged) {
		return err
	}
	return fmt.Errorf("%w\nNothing was changed. "+
		"To start a new record, which adopts the running objects, delete this one:\n"+
		"  kubectl -n %s delete secrets -l '%s=%s,%s!=requests'",
		err, sync.Namespace, syncLabel, sync.Name, roleLabel)
}
