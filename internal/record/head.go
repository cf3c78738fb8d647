package record

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// head is the one Secret whose replacement commits a change.
type head struct {
	Format int `json:"format"`
	State
	Parts []part `json:"parts"`
}

// headSum is the digest of a head's JSON.
type headSum = [sha256.Size]byte

// decodeHead returns the head that a Secret holds, and the head's JSON.
func decodeHead(secret *corev1.Secret) (head, []byte, error) {
	var version struct {
		Format int `json:"format"`
	}
	data, err := decompress(secret.Data[dataKey])
	if err == nil {
		err = json.Unmarshal(data, &version)
	}
	// The format comes first, since a newer head may not decode at all.
	if err := checkFormat(secret.Name, version.Format); err != nil {
		return head{}, nil, err
	}
	var decoded head
	if err == nil {
		err = json.Unmarshal(data, &decoded)
	}
	if err == nil && (decoded.Format < 1 || len(decoded.Key) == 0) {
		err = errors.New("it has no format or no key")
	}
	if err != nil {
		return head{}, nil, damagedError(secret.Name, err)
	}
	return decoded, data, nil
}

// commit replaces the head, unless the stored head is known to be the same.
func (s *Store) commit(ctx context.Context, state State, parts []part) error {
	if s.signer != nil {
		state.Serial = s.signer.serialFor(state)
	}
	data, err := json.Marshal(head{Format: formatVersion, State: state, Parts: parts})
	if err != nil {
		return fmt.Errorf("encoding the record: %w", err)
	}
	sum := sha256.Sum256(data)
	if sum == s.headSum && len(s.unconfirmed) == 0 {
		return nil
	}
	if len(s.unconfirmed) > 0 {
		_ = s.confirmOwnHead(ctx) // this only avoids a write that would conflict
	}
	secret, err := s.writeHead(ctx, data)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		err = s.confirmOwnHead(ctx)
		if err == nil {
			secret, err = s.writeHead(ctx, data)
		}
	}
	if apierrors.IsNotFound(err) {
		// Someone deleted the record, perhaps with its parts. The next Save writes it all again.
		s.version, s.uid = "", ""
		s.headSum = headSum{}
		clear(s.partsBySum)
	}
	if err != nil {
		oldestKept := max(0, len(s.unconfirmed)-maxUnconfirmed)
		s.unconfirmed = append(s.unconfirmed[oldestKept:], sum)
		return fmt.Errorf("writing the record: %w", err)
	}
	s.version, s.uid = secret.ResourceVersion, secret.UID
	s.headSum = sum
	s.unconfirmed = nil
	s.parts = parts
	if s.signer != nil {
		s.signer.invalidateEarlierHeads(ctx, s.sync, state)
	}
	return nil
}

func (s *Store) writeHead(ctx context.Context, data []byte) (*corev1.Secret, error) {
	secret := newSecret(headRole, secretName(headRole, s.sync), s.sync, compress(data))
	secret.ResourceVersion = s.version
	secret.Annotations = map[string]string{uidAnnotation: string(s.uid)}
	if s.signer != nil {
		secret.Data[signatureKey] = s.signer.key.signHead(data)
	}
	if s.version == "" {
		return s.secrets.Create(ctx, secret, metav1.CreateOptions{FieldManager: headManager})
	}
	return s.secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: headManager})
}

// confirmOwnHead reads the head, and returns ErrSuperseded unless this Store wrote or loaded its content.
// It takes on the head's resource version, which is new after a write whose answer was lost, or after a relabelling.
func (s *Store) confirmOwnHead(ctx context.Context) error {
	secret, err := s.secrets.Get(ctx, secretName(headRole, s.sync), metav1.GetOptions{})
	if err != nil {
		return err
	}
	data, _ := decompress(secret.Data[dataKey]) // a head that does not decompress is not ours
	if data == nil || !s.isOwnHead(data) {
		return ErrSuperseded
	}
	s.version, s.uid = secret.ResourceVersion, secret.UID
	return nil
}

func (s *Store) isOwnHead(data []byte) bool {
	sum := sha256.Sum256(data)
	return sum == s.headSum || slices.Contains(s.unconfirmed, sum)
}

// Verify returns ErrSuperseded if the stored head is not the one that this Store last read or wrote.
// A missing head is not an error, since the next change writes it again.
func (s *Store) Verify(ctx context.Context) error {
	if s.version == "" {
		return nil
	}
	err := s.confirmOwnHead(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
