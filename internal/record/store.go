package record

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Store reads and writes one sync's record. Only the holder of the sync's Lease may write.
type Store struct {
	sync    object.Owner
	secrets typedcorev1.SecretInterface
	// signer is nil unless the store is guarded.
	signer *signer

	// uid, version and headSum identify the stored head.
	uid     types.UID
	version string
	headSum headSum
	// unconfirmed holds the heads whose writes returned an error, and may have been stored even so.
	unconfirmed []headSum
	// restored says that someone else wrote the head that was loaded.
	restored bool

	// parts are the parts that the stored head names.
	parts []part
	// partsBySum holds every part that exists, whether or not the head names it.
	partsBySum map[string]part
	// partSecrets marks the names of those parts' Secrets.
	partSecrets map[string]bool
	entryCache  map[*plan.Entry]entryInfo
	// mayHoldClearValues says that the stored parts may be from before secret fields were sealed.
	mayHoldClearValues bool
}

// maxUnconfirmed is how many earlier unconfirmed heads a Store keeps, besides the newest.
const maxUnconfirmed = 8

// NewStore returns a store for a sync's record. It makes no request.
func NewStore(client *kube.Client, sync object.Owner) *Store {
	return &Store{
		sync:        sync,
		secrets:     client.Typed.CoreV1().Secrets(sync.Namespace),
		partsBySum:  map[string]part{},
		partSecrets: map[string]bool{},
		entryCache:  map[*plan.Entry]entryInfo{},
	}
}

// Load reads the whole record. For a new sync it returns an empty record.
func (s *Store) Load(ctx context.Context) (State, error) {
	list, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: syncLabel + "=" + s.sync.Name})
	if err != nil {
		return State{}, fmt.Errorf("reading the record: %w", err)
	}
	return s.decode(ctx, list.Items)
}

// LoadNew is Load for a sync that probably has no record. A list would make the server read every other sync's record.
// Parts that a crash has left without a head are found by the next Load.
func (s *Store) LoadNew(ctx context.Context) (State, error) {
	_, err := s.secrets.Get(ctx, secretName(headRole, s.sync), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return s.decode(ctx, nil)
	}
	return s.Load(ctx)
}

func (s *Store) decode(ctx context.Context, secrets []corev1.Secret) (_ State, err error) {
	loaded := head{State: State{Key: object.Key(rand.Text())}}
	chunks := map[string][]byte{}
	var headSecret *corev1.Secret
	for i, secret := range secrets {
		switch {
		case secret.Name == secretName(headRole, s.sync):
			var data []byte
			loaded, data, err = decodeHead(&secrets[i])
			if err != nil {
				return State{}, err
			}
			s.headSum = sha256.Sum256(data)
			headSecret = &secrets[i]
			s.version, s.uid = secret.ResourceVersion, secret.UID
			s.restored = isRestored(headSecret)
		case secret.Labels[roleLabel] == partRole:
			chunks[secret.Name] = secret.Data[dataKey]
			s.partSecrets[secret.Name] = true
		}
	}
	loaded.Record.Entries, err = s.loadEntries(loaded.Parts, chunks)
	if err != nil {
		return State{}, err
	}
	if s.signer != nil {
		if err := s.signer.verifyOrReplaceKey(ctx, s.sync, headSecret, loaded); err != nil {
			return State{}, err
		}
	}
	s.parts = loaded.Parts
	s.mayHoldClearValues = loaded.GuessesSecretFields()
	if s.mayHoldClearValues {
		for id, entry := range loaded.Record.Entries {
			loaded.Record.Entries[id] = entry.WithAllFieldsSecret()
		}
	}
	return loaded.State, nil
}

// loadEntries decodes the parts. chunks holds the data of their Secrets, by name.
func (s *Store) loadEntries(parts []part, chunks map[string][]byte) (map[object.ID]*plan.Entry, error) {
	byID := map[object.ID]*plan.Entry{}
	for _, stored := range parts {
		entries, err := stored.decode(chunks)
		if err != nil {
			return nil, err
		}
		for _, info := range entries {
			byID[info.entry.Decision.Object.ID()] = info.entry
			s.entryCache[info.entry] = info
		}
		s.partsBySum[stored.Sum] = stored
	}
	return byID, nil
}

// Save writes the parts that changed, and then commits them by replacing the head.
// It writes nothing if nothing changed.
func (s *Store) Save(ctx context.Context, state State) error {
	entries, err := s.describeEntries(state)
	if err != nil {
		return err
	}
	var parts []part
	for _, b := range splitIntoBuckets(entries) {
		stored, err := s.storePart(ctx, b, state.Key)
		if err != nil {
			return err
		}
		parts = append(parts, stored)
	}
	s.entryCache = make(map[*plan.Entry]entryInfo, len(entries))
	for _, info := range entries {
		s.entryCache[info.entry] = info
	}
	if err := s.commit(ctx, state, parts); err != nil {
		return err
	}
	s.mayHoldClearValues = false
	s.deleteUnusedParts(ctx)
	return nil
}

// describeEntries returns the entryInfo of each entry. It encodes only the entries that are not cached.
func (s *Store) describeEntries(state State) ([]entryInfo, error) {
	entries := make([]entryInfo, 0, len(state.Record.Entries))
	for _, entry := range state.Record.Entries {
		info, cached := s.entryCache[entry]
		if !cached {
			line, err := encodeEntry(entry, state.Key)
			if err != nil {
				return nil, err
			}
			info = newEntryInfo(entry, line)
		}
		entries = append(entries, info)
	}
	return entries, nil
}

// SaveHead is like Save, but leaves the entries as they are.
// It must not be used to change the accepted revision.
func (s *Store) SaveHead(ctx context.Context, state State) error {
	if s.version == "" || s.mayHoldClearValues {
		return s.Save(ctx, state)
	}
	return s.commit(ctx, state, s.parts)
}

// storePart writes a bucket's Secrets, unless a part with the same entries exists.
func (s *Store) storePart(ctx context.Context, b bucket, key object.Key) (part, error) {
	if stored, exists := s.partsBySum[b.sum()]; exists {
		stored.Prefix = b.prefix
		return stored, nil
	}
	chunks, err := b.encode(key)
	if err != nil {
		return part{}, err
	}
	stored := part{Prefix: b.prefix, Sum: b.sum()}
	for _, chunk := range chunks {
		name := secretName(partRole, s.sync) + "." + strings.ToLower(rand.Text()[:12])
		secret := newSecret(partRole, name, s.sync, chunk)
		secret.Immutable = ptr.To(true)
		// The name is marked first, since a request that fails may still have created the Secret.
		s.partSecrets[secret.Name] = true
		if _, err := s.secrets.Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			if apierrors.IsForbidden(err) {
				delete(s.partSecrets, secret.Name)
			}
			return part{}, fmt.Errorf("writing the record: %w", err)
		}
		stored.Secrets = append(stored.Secrets, secret.Name)
	}
	s.partsBySum[stored.Sum] = stored
	return stored, nil
}

// HasLeftovers reports whether a Save would have old parts to delete.
func (s *Store) HasLeftovers() bool {
	named := 0
	for _, stored := range s.parts {
		named += len(stored.Secrets)
	}
	return len(s.partSecrets) > named
}

// deleteUnusedParts deletes the parts that the head does not name. After an error, the next call deletes the rest.
func (s *Store) deleteUnusedParts(ctx context.Context) {
	named := map[string]bool{}
	clear(s.partsBySum)
	for _, stored := range s.parts {
		s.partsBySum[stored.Sum] = stored
		for _, name := range stored.Secrets {
			named[name] = true
		}
	}
	for name := range s.partSecrets {
		if named[name] {
			continue
		}
		if err := s.secrets.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return
		}
		delete(s.partSecrets, name)
	}
}

// Delete removes the record, even a damaged one. The head goes first, so that no head is left that names missing parts.
// The requests go last, since they show that a deletion was interrupted.
func (s *Store) Delete(ctx context.Context) error {
	list, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: selector(partRole, s.sync)})
	if err != nil {
		return fmt.Errorf("deleting the record: %w", err)
	}
	names := []string{secretName(headRole, s.sync)}
	for _, secret := range list.Items {
		names = append(names, secret.Name)
	}
	for _, name := range append(names, secretName(requestsRole, s.sync)) {
		if err := s.secrets.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting the record: %w", err)
		}
	}
	return nil
}
