package object

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Key is an HMAC key. Without it, a short secret cannot be guessed from its digest.
type Key []byte

// Digest returns a keyed digest of the values' JSON form.
func (k Key) Digest(values ...any) string {
	mac := hmac.New(sha256.New, k)
	if err := json.NewEncoder(mac).Encode(values); err != nil {
		panic(fmt.Sprintf("object content is not JSON: %T", err))
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

var secretDataFields = []string{"data", "stringData"}

// publicSecretFields are the top-level fields of a Secret that are not sealed.
var publicSecretFields = []string{"apiVersion", "kind", "metadata", "type", "immutable"}

var lastAppliedPath = Path{{Key: "metadata"}, {Key: "annotations"}, {Key: LastAppliedAnnotation}}

// Seal returns o with a Secret's values replaced by their digests.
func (k Key) Seal(o Object) Object {
	if !o.ID().IsSecret() {
		return o
	}
	o.Content = maps.Clone(lastAppliedPath.Without(o.Content))
	for field, content := range o.Content {
		if slices.Contains(publicSecretFields, field) {
			continue
		}
		values := Map(content)
		if values == nil { // misspelt and malformed fields hold secrets too
			o.Content[field] = k.Digest(content)
			continue
		}
		sealed := make(map[string]any, len(values))
		for name, value := range values {
			sealed[name] = k.Digest(value)
		}
		o.Content[field] = sealed
	}
	return o
}

// Unseal restores each sealed value, of a Secret or of a secret field, that the object plain also has.
// The two objects can then be compared.
func (k Key) Unseal(sealed, plain Object) Object {
	sealed, _ = k.UnsealFields(sealed, plain.Content)
	if !sealed.ID().IsSecret() {
		return sealed
	}
	sealed = sealed.DeepCopy()
	for _, field := range secretDataFields {
		digests := Map(sealed.Content, field)
		for name, value := range secretValuesAs(field, plain) {
			if String(digests, name) == k.Digest(value) {
				digests[name] = value
			}
		}
	}
	return sealed
}

// secretValuesAs returns all of a Secret's values in the encoding of field, which is "data" or "stringData".
func secretValuesAs(field string, secret Object) map[string]any {
	values := map[string]any{}
	for name, value := range Map(secret.Content, "data") {
		if plain, err := base64.StdEncoding.DecodeString(String(value)); err == nil && field == "stringData" {
			value = string(plain)
		}
		values[name] = value
	}
	for name, value := range Map(secret.Content, "stringData") {
		if text, isText := value.(string); isText && field == "data" {
			value = base64.StdEncoding.EncodeToString([]byte(text))
		}
		values[name] = value
	}
	return values
}

// WithDataAndStringData returns an object's content, with each of a Secret's values under both data and stringData.
func (o Object) WithDataAndStringData() map[string]any {
	if !o.ID().IsSecret() {
		return o.Content
	}
	content := maps.Clone(o.Content)
	for _, field := range secretDataFields {
		content[field] = secretValuesAs(field, o)
	}
	return content
}

// AsStored returns an object's content with a Secret's stringData merged into data, as the API server stores it.
func (o Object) AsStored() map[string]any {
	if !o.ID().IsSecret() || o.Content["stringData"] == nil {
		return o.Content
	}
	content := maps.Clone(o.Content)
	content["data"] = secretValuesAs("data", o)
	delete(content, "stringData")
	return content
}

// WithoutSecretValues returns a Secret with a placeholder for each of its values, and any other object as it is.
func (o Object) WithoutSecretValues() Object {
	if !o.ID().IsSecret() {
		return o
	}
	o.Content = maps.Clone(lastAppliedPath.Without(o.Content))
	for field, content := range o.Content {
		if slices.Contains(publicSecretFields, field) {
			continue
		}
		hidden := map[string]any{}
		for name := range Map(content) {
			hidden[name] = Redacted
		}
		o.Content[field] = hidden
	}
	isHidden := func(path Path) bool { return !slices.Contains(publicSecretFields, path[0].Key) }
	o.SecretFields = slices.DeleteFunc(slices.Clone(o.SecretFields), isHidden)
	return o
}
