package decrypt

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age/plugin"
	"golang.org/x/crypto/ssh"

	"github.com/gitops-ops/gitops-ops/internal/testing/testsops"
)

// emptyHome hides the keys and programs of whoever runs the test.
func emptyHome(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GNUPGHOME", "PATH"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"SOPS_AGE_KEY", "SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE", "SOPS_GPG_EXEC"} {
		t.Setenv(name, "")
	}
	return home
}

func plant(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func ambient() decrypter {
	o := tenant(nil)
	o.Ambient = true
	return o
}

func TestAWrongKeyNamesEveryRecipient(t *testing.T) {
	age, pgp := testsops.NewAge(t), testsops.NewPGP(t)
	file := testsops.Encrypt(t, "a.yaml", secret, age, pgp)
	wantError(t, tenant(nil), "a.yaml", file, age.Recipient+`": there is no age identity`, pgp.Fingerprint+`": there is no PGP private key`)

	wrong := testsops.NewPGP(t).Files(t)
	wrong["other.agekey"] = []byte(testsops.NewAge(t).Identity)
	wrong["cut.agekey"], wrong["bad.asc"] = []byte(age.Identity[:60]), []byte(password)
	wantError(t, tenant(wrong), "a.yaml", file,
		age.Recipient+`": no age identity matches (cut.agekey holds something that is not`,
		pgp.Fingerprint+`": no PGP key matches (bad.asc holds no armored private key)`)
}

func TestOneEntryOfTheSecretMayHoldSeveralKeys(t *testing.T) {
	age, pgp := testsops.NewAge(t), testsops.NewPGP(t)
	o := tenant(map[string][]byte{
		"all.agekey": []byte("# public key: x\r\n" + testsops.NewAge(t).Identity + "\r\n\r\n" + age.Identity),
		"all.asc":    slices.Concat(testsops.NewPGP(t).Files(t)["sops.asc"], pgp.Files(t)["sops.asc"]),
	})
	wantPlain(t, o, "a.yaml", testsops.Encrypt(t, "a.yaml", secret, age), secret)
	wantPlain(t, o, "a.yaml", testsops.Encrypt(t, "a.yaml", secret, pgp), secret)
}

func TestAPGPKeyWithAPassphraseIsReported(t *testing.T) {
	pgp := testsops.NewPGP(t)
	file := testsops.Encrypt(t, "a.yaml", secret, pgp)
	if err := pgp.Entity.EncryptPrivateKeys([]byte(password), nil); err != nil {
		t.Fatal(err)
	}
	wantError(t, tenant(pgp.Files(t)), "a.yaml", file, "has a passphrase")
}

func TestOnlyAmbientUsesTheKeysOfTheProcess(t *testing.T) {
	age, pgp := testsops.NewAge(t), testsops.NewPGP(t)
	var ring bytes.Buffer
	if err := pgp.Entity.SerializePrivate(&ring, nil); err != nil {
		t.Fatal(err)
	}
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	sshKey := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))))
	sshRecipient := testsops.Age{Recipient: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(private.Public())))))}

	for name, place := range map[string]struct {
		recipient           testsops.Recipient
		variable, file, key string
	}{
		"a variable":      {age, "SOPS_AGE_KEY", "", age.Identity},
		"a named file":    {age, "SOPS_AGE_KEY_FILE", "keys", age.Identity},
		"the user's file": {age, "", "sops/age/keys.txt", age.Identity},
		"an SSH key":      {sshRecipient, "", ".ssh/id_ed25519", sshKey},
		"a named SSH key": {sshRecipient, "SOPS_AGE_SSH_PRIVATE_KEY_FILE", "key", sshKey},
		"a keyring":       {pgp, "", "secring.gpg", ring.String()},
	} {
		t.Run(name, func(t *testing.T) {
			home, value := emptyHome(t), place.key
			file := testsops.Encrypt(t, "a.yaml", secret, place.recipient)
			wantError(t, ambient(), "a.yaml", file, "no key opens it")
			if place.file != "" {
				value = plant(t, home, place.file, place.key)
			}
			if place.variable != "" {
				t.Setenv(place.variable, value)
			}
			wantPlain(t, ambient(), "a.yaml", file, secret)
			wantError(t, tenant(nil), "a.yaml", file, "no key opens it")
			wantError(t, tenant(testsops.NewAge(t).Files()), "a.yaml", file, "no key opens it")
			wantError(t, tenant(testsops.NewPGP(t).Files(t)), "a.yaml", file, "no key opens it")
		})
	}
}

func TestNoProgramIsRunButTheUsersGnuPG(t *testing.T) {
	home := emptyHome(t)
	for _, program := range []string{"gpg", "age-plugin-test", "print-key"} {
		plant(t, home, program, "#!/bin/sh\necho "+program+" >>\"$HOME/ran\"\nexit 1\n")
	}
	t.Setenv("SOPS_AGE_KEY_CMD", "print-key")
	ran := func() string {
		text, _ := os.ReadFile(filepath.Join(home, "ran"))
		return string(text)
	}
	file := testsops.Encrypt(t, "a.yaml", secret, testsops.NewAge(t), testsops.NewPGP(t))
	o := tenant(map[string][]byte{"a.agekey": []byte(plugin.EncodeIdentity("test", []byte("x")))})

	wantError(t, o, "a.yaml", file, "a.agekey needs a plugin")
	if ran() != "" {
		t.Errorf("a tenant ran %q", ran())
	}
	o.Ambient = true
	wantError(t, o, "a.yaml", file, "GnuPG did not open it")
	if ran() != "gpg\n" {
		t.Errorf("ran %q, want only gpg", ran())
	}
}

func TestAKeyGivenInPlaceOfItsPathIsNotShown(t *testing.T) {
	emptyHome(t)
	age := testsops.NewAge(t)
	t.Setenv("SOPS_AGE_KEY_FILE", age.Identity)
	wantError(t, ambient(), "a.yaml", testsops.Encrypt(t, "a.yaml", secret, age), "the file in SOPS_AGE_KEY_FILE cannot be read")
}

func TestAMissingAgeKeyIsNamedWithHowToGiveIt(t *testing.T) {
	emptyHome(t)
	age := testsops.NewAge(t)
	file := testsops.Encrypt(t, "a.yaml", secret, age)
	wantError(t, tenant(nil), "a.yaml", file, age.Recipient, "spec.decryption", ".agekey")
	wantError(t, ambient(), "a.yaml", file, age.Recipient, "set SOPS_AGE_KEY_FILE")

	t.Setenv("SOPS_AGE_KEY_FILE", "missing/keys.txt")
	wantError(t, ambient(), "a.yaml", file, "the file missing/keys.txt in SOPS_AGE_KEY_FILE does not exist")
}
