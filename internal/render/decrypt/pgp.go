package decrypt

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/getsops/sops/v3/pgp"
)

func (k Keys) unwrapWithPGP(ctx context.Context, key *pgp.MasterKey) ([]byte, error) {
	share, err := k.unwrapWithKeyRing(key)
	if err == nil || !k.Ambient {
		return share, err
	}
	// No timeout: gpg may be waiting for the user's passphrase.
	if share, err := key.DecryptContext(ctx); err == nil {
		return share, nil
	}
	return nil, fmt.Errorf("GnuPG did not open it, and %w", err)
}

func (k Keys) unwrapWithKeyRing(key *pgp.MasterKey) ([]byte, error) {
	ring, problems := k.keyRing()
	if len(ring) == 0 {
		return nil, k.missingKeyError("there is no PGP private key", problems, pgpAdvice)
	}
	block, err := armor.Decode(strings.NewReader(key.EncryptedKey))
	if err != nil {
		return nil, errDamaged
	}
	errLocked := errors.New("its PGP key has a passphrase")
	refusePrompt := func([]openpgp.Key, bool) ([]byte, error) { return nil, errLocked }
	message, err := openpgp.ReadMessage(block.Body, ring, refusePrompt, nil)
	switch {
	case errors.Is(err, errLocked):
		return nil, errLocked
	case errors.Is(err, pgperrors.ErrKeyIncorrect):
		return nil, errorWithProblems("no PGP key matches", problems)
	case err != nil || !message.IsEncrypted:
		return nil, errDamaged
	}
	return readShare(message.UnverifiedBody)
}

func (k Keys) keyRing() (ring openpgp.EntityList, problems []string) {
	begin := "-----BEGIN " + openpgp.PrivateKeyType
	for _, name := range k.namesWithSuffix(".asc") {
		// The library reads only one armored block, while gpg reads all the blocks of a file.
		blocks := strings.Split(string(k.Files[name]), begin)[1:]
		if len(blocks) == 0 {
			problems = append(problems, name+" holds no armored private key")
		}
		for _, block := range blocks {
			entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(begin + block))
			if err != nil {
				problems = append(problems, name+" holds a key that cannot be read")
			}
			ring = append(ring, entities...)
		}
	}
	return ring, problems
}
