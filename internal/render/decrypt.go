package render

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/textfile"
	"github.com/gitops-ops/gitops-ops/internal/render/sopsformat"
)

// readFile reads a file, and decrypts it if the settings say so. A probe gets the masked copy.
func (r *renderer) readFile(file string) ([]byte, error) {
	data, err := fs.ReadFile(r.files, file)
	if err != nil || r.Encrypted != renderdata.Decrypt {
		return data, err
	}
	if !object.HoldsCiphertext(string(data)) {
		r.sawLeaveEncrypted = r.sawLeaveEncrypted || kinds.Mentions(data, kinds.LeaveEncrypted)
		return data, nil
	}
	if textfile.Check(file, data) != nil {
		return data, nil //nolint:nilerr // the caller reports the merge conflict, with its line
	}
	r.sawEncryptedFile = true
	if masked, found := r.masks[file]; found {
		return masked.text, nil
	}
	if !r.isRealPass() {
		return data, nil
	}
	plain, err := r.decryptUnmarked(file, data)
	if err == nil && !bytes.Equal(plain, data) {
		r.recordDecrypted(file, maskFile(data, plain))
	}
	return plain, err
}

// convertForKey takes what readFile has returned. If that was decrypted, it gets the format of a generator's key.
func (r *renderer) convertForKey(key, file string, data []byte) ([]byte, error) {
	// A probe needs no conversion, since a mask differs from the real text in any format.
	if _, wasDecrypted := r.decrypted[file]; !wasDecrypted || !r.isRealPass() {
		return data, nil
	}
	encrypted, err := fs.ReadFile(r.files, file)
	if err != nil {
		return nil, err
	}
	return sopsformat.Decrypted{Name: file, Encrypted: encrypted, Plain: data}.ForKey(key)
}

func (r *renderer) recordDecrypted(file string, masked maskedFile) {
	if r.decrypted == nil {
		r.decrypted = map[string]maskedFile{}
	}
	r.decrypted[file] = masked
	for _, value := range masked.values {
		if strings.Contains(value, "$") {
			r.decryptedWithDollar = append(r.decryptedWithDollar, value)
		}
		// A template may decode the value from base64.
		decoded, err := base64.StdEncoding.DecodeString(value)
		if err == nil && doubleDollar.Match(decoded) && utf8.Valid(decoded) {
			r.decryptedWithDollar = append(r.decryptedWithDollar, string(decoded))
		}
	}
}

// decryptSecretData decrypts the base64-encoded SOPS files in a Secret's data, as Flux does. It reports whether it
// succeeded.
func (r *renderer) decryptSecretData(o object.Object, locate locator) bool {
	if r.Encrypted != renderdata.Decrypt || !o.ID().IsSecret() || kinds.Marked(o.Content, kinds.LeaveEncrypted) {
		return true
	}
	data := object.Map(o.Content, "data")
	for _, key := range slices.Sorted(maps.Keys(data)) {
		file, err := base64.StdEncoding.DecodeString(object.String(data, key))
		if err != nil || !object.HoldsCiphertext(string(file)) {
			continue
		}
		plain, err := r.Resolver.Decrypt(key, file)
		if err == nil && !bytes.Equal(plain, file) {
			plain, err = sopsformat.Decrypted{Name: key, Encrypted: file, Plain: plain}.ForKey(key)
		}
		if err != nil {
			r.fail(object.Problem{Position: locate("data", key), Message: key + " cannot be read: " + err.Error()})
			return false
		}
		data[key] = base64.StdEncoding.EncodeToString(plain)
	}
	return true
}
