package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitops-ops/gitops-ops/internal/source/signature"
)

// VerifyMode says what must be signed. The zero value is VerifyHead.
type VerifyMode string

// The modes, with Flux's names.
const (
	VerifyHead       VerifyMode = "HEAD"
	VerifyTag        VerifyMode = "Tag"
	VerifyTagAndHead VerifyMode = "TagAndHEAD"
)

// Verification says what must be signed, and by whom.
type Verification struct {
	Mode VerifyMode
	// Keys holds armored PGP public keys, or lines of authorized_keys or allowed_signers. The map's keys are names for
	// use in messages.
	Keys map[string][]byte
}

// verifier checks signatures. It caches no result, since a key may expire between two calls. The zero verifier accepts
// everything.
type verifier struct {
	head, tag bool
	keys      *signature.Keyring
}

func newVerifier(verification *Verification, ref Ref) (v verifier, err error) {
	if verification == nil {
		return verifier{}, nil
	}
	switch verification.Mode {
	case "", VerifyHead:
		v.head = true
	case VerifyTag:
		v.tag = true
	case VerifyTagAndHead:
		v.head, v.tag = true, true
	default:
		return verifier{}, fmt.Errorf("%q is not a mode of verification: use HEAD, Tag or TagAndHEAD", verification.Mode)
	}
	if v.tag && ref.Tag == "" && ref.Name == "" && ref.Semver == "" {
		return verifier{}, fmt.Errorf("the mode %s verifies a tag, so it needs a tag or a semver range, not the %s",
			verification.Mode, ref)
	}
	v.keys, err = signature.ParseKeys(verification.Keys)
	if err != nil {
		return verifier{}, fmt.Errorf("the keys to verify with: %w", err)
	}
	return v, nil
}

// checkCommit verifies a commit's signature, if the mode asks for a signed commit.
func (v verifier) checkCommit(content *snapshot) error {
	if !v.head {
		return nil
	}
	commit, err := content.packs.commit(content.commit)
	if err != nil {
		return err
	}
	var signed object.Commit
	err = v.checkObject(commit, commit.PGPSignature, &signed)
	if err == nil && signed.TreeHash != content.root {
		err = errors.New("its signature covers another tree")
	}
	if err != nil {
		return fmt.Errorf("commit %s is refused: %w", content.commit, err)
	}
	return nil
}

func (v verifier) checkTag(packs packSet, target tip) error {
	if err := v.checkTagSignature(packs, target); err != nil {
		return fmt.Errorf("tag %s, at commit %s, is refused: %w", shortName(target.name), target.commit, err)
	}
	return nil
}

// checkTagSignature verifies a tag's signature, and that the signed name and commit are the listed ones. The server is
// not trusted: it could offer any signed tag under any name, and with any commit.
func (v verifier) checkTagSignature(packs packSet, target tip) error {
	if target.object == target.commit {
		return errors.New("it is a lightweight tag, which cannot be signed")
	}
	tag, err := packs.tag(target.object)
	if err != nil {
		return err
	}
	var signed object.Tag
	if err := v.checkObject(tag, tag.PGPSignature, &signed); err != nil {
		return err
	}
	if signed.Name != shortName(target.name) {
		return fmt.Errorf("it was signed as the tag %q", signed.Name)
	}
	tag = &signed
	for tag.TargetType == plumbing.TagObject {
		tag, err = packs.tag(tag.Target)
		if err != nil {
			return err
		}
	}
	if tag.Target != target.commit {
		return fmt.Errorf("it was signed for commit %s", tag.Target)
	}
	return nil
}

// signable is a commit or a tag.
type signable interface {
	EncodeWithoutSignature(plumbing.EncodedObject) error
	Decode(plumbing.EncodedObject) error
}

// checkObject verifies the signature of a commit or tag, and decodes into signed only the bytes that the signature
// covers.
func (v verifier) checkObject(whole signable, armored string, signed signable) error {
	var payload plumbing.MemoryObject
	if err := whole.EncodeWithoutSignature(&payload); err != nil {
		return err
	}
	reader, err := payload.Reader()
	if err != nil {
		return err
	}
	message, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	if err := v.keys.Verify(message, armored); err != nil {
		return err
	}
	return signed.Decode(&payload)
}

func (s packSet) tag(hash plumbing.Hash) (*object.Tag, error) {
	encoded, err := s.object(hash)
	if err != nil {
		return nil, err
	}
	tag := new(object.Tag)
	return tag, tag.Decode(encoded)
}

// verifyTag verifies a tag, if the mode asks for a signed tag. It fetches the tag object if that is missing, since a
// new tag may point at a cached commit.
func (g *Repository) verifyTag(ctx context.Context, session session, target tip) error {
	if !g.verifier.tag {
		return nil
	}
	packs := g.cache.packs()
	if !packs.has(target.object) {
		var err error
		request := fetchRequest{
			wants:  []plumbing.Hash{target.object},
			haves:  []plumbing.Hash{target.commit},
			cached: packs,
		}
		packs, err = g.fetchExtra(ctx, session, request)
		if err != nil {
			return err
		}
	}
	g.cache.keepObject(target.object)
	return g.verifier.checkTag(packs, target)
}

// verifyAnyTagOf succeeds if a tag that a trusted key has signed points at the commit.
func (g *Repository) verifyAnyTagOf(ctx context.Context, commit plumbing.Hash) error {
	session, err := g.remote.connect(ctx)
	if err != nil {
		return err
	}
	defer session.close()
	tips := session.listing().tips
	lastErr := fmt.Errorf("commit %s is refused: no tag points at it", commit)
	for _, name := range slices.Sorted(maps.Keys(tips)) {
		if !name.IsTag() || tips[name].commit != commit {
			continue
		}
		lastErr = g.verifyTag(ctx, session, tips[name])
		if lastErr == nil {
			return nil
		}
	}
	return lastErr
}
