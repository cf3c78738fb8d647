package decrypt

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	sopsage "github.com/getsops/sops/v3/age"
)

// maxShareSize is far more than a data key needs. It stops a compressed message that expands to something else.
const maxShareSize = 1024

// unwrapWithAge reads the identities itself, since SOPS would run the plugins and commands that they name.
func (k Keys) unwrapWithAge(key *sopsage.MasterKey) ([]byte, error) {
	var found ageIdentities
	for _, name := range k.namesWithSuffix(".agekey") {
		found.add(name, string(k.Files[name]))
	}
	if k.Ambient {
		found.addAmbient(strings.HasPrefix(key.Recipient, "ssh-"))
	}
	if len(found.usable) == 0 {
		return nil, k.missingKeyError("there is no age identity", found.problems, ageAdvice)
	}
	reader, err := age.Decrypt(armor.NewReader(strings.NewReader(key.EncryptedKey)), found.usable...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); noMatch {
		return nil, k.missingKeyError("no age identity matches", found.problems, ageAdvice)
	}
	if err != nil {
		return nil, errDamaged
	}
	return readShare(reader)
}

const errDamaged = safeError("its encrypted data key is damaged")

func readShare(reader io.Reader) ([]byte, error) {
	share, err := io.ReadAll(io.LimitReader(reader, maxShareSize))
	if err != nil || len(share) == maxShareSize {
		return nil, errDamaged
	}
	return share, nil
}

func errorWithProblems(message string, problems []string) error {
	if len(problems) == 0 {
		return errors.New(message)
	}
	return fmt.Errorf("%s (%s)", message, strings.Join(problems, ", "))
}

// keyAdvice says how to give a private key: as the process's own, or in a Secret.
type keyAdvice struct{ own, inSecret string }

var ageAdvice = keyAdvice{
	own:      "set SOPS_AGE_KEY_FILE to the file with this recipient's private key, or SOPS_AGE_KEY to the key",
	inSecret: "put this recipient's private key in the Secret of spec.decryption, under a name that ends in .agekey",
}

var pgpAdvice = keyAdvice{
	own:      "import the private key into GnuPG",
	inSecret: "put the private key in the Secret of spec.decryption, under a name that ends in .asc",
}

func (k Keys) missingKeyError(message string, problems []string, advice keyAdvice) error {
	err := errorWithProblems(message, problems)
	if k.Ambient && len(k.Files) == 0 {
		return fmt.Errorf("%w; %s", err, advice.own)
	}
	return fmt.Errorf("%w; %s", err, advice.inSecret)
}

// ageIdentities collects the usable identities apart from the problems, so that one bad line does not hide the others.
type ageIdentities struct {
	usable   []age.Identity
	problems []string
}

func (a *ageIdentities) add(source, text string) {
	if strings.Contains(text, "PRIVATE KEY-----") {
		if identity, err := agessh.ParseIdentity([]byte(text)); err != nil {
			a.problems = append(a.problems, source+" is not an Ed25519 or RSA key without a passphrase")
		} else {
			a.usable = append(a.usable, identity)
		}
		return
	}
	var problem string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			identities, err := age.ParseIdentities(strings.NewReader(word))
			switch {
			case err == nil:
				a.usable = append(a.usable, identities...)
			case strings.HasPrefix(word, "AGE-PLUGIN-"):
				problem = " needs a plugin, and none is run"
			default:
				problem = " holds something that is not an age identity"
			}
		}
	}
	if problem != "" {
		a.problems = append(a.problems, source+problem)
	}
}

func (a *ageIdentities) addAmbient(ssh bool) {
	a.add(sopsage.SopsAgeKeyEnv, os.Getenv(sopsage.SopsAgeKeyEnv))
	a.addFromFileInEnv(sopsage.SopsAgeKeyFileEnv)
	// sops honours XDG_CONFIG_HOME on macOS too.
	config := os.Getenv("XDG_CONFIG_HOME")
	if config == "" {
		config, _ = os.UserConfigDir()
	}
	a.addIfPresent(config, sopsage.SopsAgeKeyUserConfigPath)
	if ssh {
		a.addFromFileInEnv(sopsage.SopsAgeSshPrivateKeyFileEnv)
		home, _ := os.UserHomeDir()
		a.addIfPresent(home, ".ssh/id_ed25519")
		a.addIfPresent(home, ".ssh/id_rsa")
	}
}

// addFromFileInEnv reads the file that an environment variable names.
func (a *ageIdentities) addFromFileInEnv(variable string) {
	path := os.Getenv(variable)
	if path == "" {
		return
	}
	text, err := os.ReadFile(path)
	switch {
	case err == nil:
		a.add(variable, string(text))
	case mayBeKey(path):
		a.problems = append(a.problems, "the file in "+variable+" cannot be read")
	case errors.Is(err, fs.ErrNotExist):
		a.problems = append(a.problems, "the file "+path+" in "+variable+" does not exist")
	default:
		a.problems = append(a.problems, "the file "+path+" in "+variable+" cannot be read")
	}
}

// mayBeKey reports whether a value may be a key, plain or in base64, that was put in place of its file's name.
func mayBeKey(value string) bool {
	looksLikePath := filepath.IsAbs(value) || strings.Contains(value, ".")
	upper := strings.ToUpper(value)
	hasKey := strings.Contains(upper, "AGE-SECRET-KEY") || strings.Contains(upper, "AGE-PLUGIN")
	return !looksLikePath || hasKey || strings.Contains(upper, "PRIVATE KEY")
}

func (a *ageIdentities) addIfPresent(dir, name string) {
	if dir == "" {
		return
	}
	path := filepath.Join(dir, name)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		a.problems = append(a.problems, path+" cannot be read")
	}
	a.add(path, string(text))
}
