package record

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// A tenant can write the Secrets of their own record. So under a platform's policy the controller signs the head,
// with a key that it keeps in its own namespace. That covers the parts too, since the head holds their sums.

const (
	keySecretType = "gitops-ops.dev/signing-key"
	keyDataKey    = "key"
	signatureKey  = "signature"
)

// ErrUnverified means that the controller did not write the record as it now stands.
var ErrUnverified = errors.New("the controller did not write the record as it now stands")

// Guard says where a tenant's Sync has its signing key.
type Guard struct {
	// Namespace is the controller's namespace.
	Namespace string
	SyncUID   types.UID
}

// SigningKey signs one Sync's record, and the approvals that only the platform may give.
type SigningKey struct {
	SyncUID types.UID  `json:"syncUID"`
	Secret  object.Key `json:"secret"`
	// Serial is the lowest serial that a head may have, so that an old head cannot be replayed.
	Serial int64 `json:"serial"`
}

// Sign returns the approval with its signature.
func (k SigningKey) Sign(approval status.Approval) status.Approval {
	approval.Signature = k.Secret.Digest("approval",
		approval.Step.String(), approval.Revision, approval.Digest, approval.Reason, approval.By, approval.At.UnixNano())
	return approval
}

// Signed reports whether someone who could read the key gave the approval.
func (k SigningKey) Signed(approval status.Approval) bool {
	return len(k.Secret) > 0 && hmac.Equal([]byte(approval.Signature), []byte(k.Sign(approval).Signature))
}

func (k SigningKey) signHead(data []byte) []byte { return []byte(k.Secret.Digest("head", data)) }

func (k SigningKey) verifies(secret *corev1.Secret) bool {
	decoded, data, err := decodeHead(secret)
	if err != nil || len(k.Secret) == 0 {
		return false
	}
	return hmac.Equal(secret.Data[signatureKey], k.signHead(data)) && decoded.Serial >= k.Serial
}

// keyName returns the name of the key's Secret. It is unique to the sync, since a namespace's name has no dot.
func keyName(sync object.Owner) string { return "gitops-ops.key." + sync.Namespace + "." + sync.Name }

// ReadSigningKey reads a sync's key from the controller's namespace.
// If the key is missing or damaged, it returns the zero key, which verifies nothing.
func ReadSigningKey(ctx context.Context, client *kube.Client, namespace string, sync object.Owner) (SigningKey, error) {
	secret, err := client.Typed.CoreV1().Secrets(namespace).Get(ctx, keyName(sync), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return SigningKey{}, nil
	}
	if err != nil {
		return SigningKey{}, fmt.Errorf("reading the signing key: %w", err)
	}
	var key SigningKey
	if json.Unmarshal(secret.Data[keyDataKey], &key) != nil {
		return SigningKey{}, nil //nolint:nilerr // the controller replaces a damaged key
	}
	return key, nil
}

func (k SigningKey) readHead(ctx context.Context, client *kube.Client, sync object.Owner) (head, error) {
	secret, err := getHead(ctx, client, sync)
	if err != nil {
		return head{}, err
	}
	if !k.verifies(secret) {
		return head{}, ErrUnverified
	}
	decoded, _, err := decodeHead(secret)
	return decoded, err
}

// Peek is like the package's Peek, but returns ErrUnverified unless the key signed the head.
func (k SigningKey) Peek(ctx context.Context, client *kube.Client, sync object.Owner) (State, error) {
	decoded, err := k.readHead(ctx, client, sync)
	return decoded.State, err
}

// Find is like the package's Find, but returns ErrUnverified unless the key signed the head.
func (k SigningKey) Find(
	ctx context.Context, client *kube.Client, sync object.Owner, id object.ID,
) (State, *plan.Entry, error) {
	decoded, err := k.readHead(ctx, client, sync)
	if err != nil {
		return State{}, nil, err
	}
	return decoded.find(ctx, client, sync, id)
}

// DeleteKey removes the key of a Sync that is gone. It leaves the key of a new Sync with the same name.
func (g Guard) DeleteKey(ctx context.Context, client *kube.Client, sync object.Owner) error {
	key, err := ReadSigningKey(ctx, client, g.Namespace, sync)
	if err != nil || key.SyncUID != g.SyncUID {
		return err
	}
	err = client.Typed.CoreV1().Secrets(g.Namespace).Delete(ctx, keyName(sync), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the signing key: %w", err)
	}
	return nil
}

// signer signs and verifies the heads of one Store.
type signer struct {
	Guard
	client *kube.Client
	key    SigningKey
	// serial is the head's serial. It grows whenever accepted changes.
	serial int64
	// accepted identifies the head's accepted revision.
	accepted string
	// unverified says that the loaded head was not signed by the stored key.
	unverified bool
}

// NewGuardedStore returns a store that signs the record, and verifies it on loading. A nil guard does neither.
func NewGuardedStore(client *kube.Client, sync object.Owner, guard *Guard) *Store {
	store := NewStore(client, sync)
	if guard != nil {
		store.signer = &signer{Guard: *guard, client: client}
	}
	return store
}

// Unverified reports whether a guarded store has loaded a record that it did not write last.
func (s *Store) Unverified() bool { return s.signer != nil && s.signer.unverified }

// SigningKey returns the key of a guarded store that has been loaded.
func (s *Store) SigningKey() SigningKey { return s.signer.key }

// verifyOrReplaceKey verifies the head's Secret, which is nil for a new sync. Unless the head passes, the key is
// replaced. That ends all approvals, since they name revisions by numbers that the record's author could choose.
func (s *signer) verifyOrReplaceKey(ctx context.Context, sync object.Owner, secret *corev1.Secret, loaded head) error {
	key, err := ReadSigningKey(ctx, s.client, s.Namespace, sync)
	if err != nil {
		return err
	}
	s.accepted = identifyAccepted(loaded.State)
	if secret != nil && key.SyncUID == s.SyncUID && key.verifies(secret) {
		s.key = key
		s.serial = loaded.Serial
		return nil
	}
	s.unverified = secret != nil
	return s.storeKey(ctx, sync, SigningKey{SyncUID: s.SyncUID, Secret: object.Key(rand.Text())})
}

func identifyAccepted(state State) string {
	return fmt.Sprint(state.Record.Accepted.Revision, state.Record.Accepted.Inputs)
}

// serialFor returns the serial of a head that holds the state.
func (s *signer) serialFor(state State) int64 {
	if identifyAccepted(state) != s.accepted {
		return s.serial + 1
	}
	return s.serial
}

// invalidateEarlierHeads raises the key's serial to the head's, after each write of the head.
// If storing the key fails, the next write tries again.
func (s *signer) invalidateEarlierHeads(ctx context.Context, sync object.Owner, state State) {
	s.serial = s.serialFor(state)
	s.accepted = identifyAccepted(state)
	if s.key.Serial < s.serial {
		key := s.key
		key.Serial = s.serial
		_ = s.storeKey(ctx, sync, key)
	}
}

func (s *signer) storeKey(ctx context.Context, sync object.Owner, key SigningKey) error {
	data, err := json.Marshal(key)
	if err != nil {
		return fmt.Errorf("encoding the signing key: %w", err)
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: keyName(sync), Namespace: s.Namespace},
		Type:       keySecretType,
		Data:       map[string][]byte{keyDataKey: data},
	}
	secrets := s.client.Typed.CoreV1().Secrets(s.Namespace)
	_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		if _, err := s.client.EnsureNamespace(ctx, s.Namespace); err != nil {
			return err
		}
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("storing the signing key: %w", err)
	}
	s.key = key
	return nil
}

// WhoCanApprove explains who may approve a step of the platform's policy. namespace is the controller's namespace.
func WhoCanApprove(namespace string) string {
	return "Only an administrator of the platform can approve it: " +
		"someone who may read Secrets in the controller's namespace, " + namespace
}
