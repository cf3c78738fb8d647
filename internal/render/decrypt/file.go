package decrypt

import (
	"context"
	"fmt"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"

	"github.com/gitops-ops/gitops-ops/internal/render/sopsformat"
)

// decryptFile detects the format from the content, since sops's --input-type allows any name for any format.
func (d decrypter) decryptFile(ctx context.Context, name string, data []byte) ([]byte, error) {
	formatByName := sopsformat.ForName(name)
	for _, format := range []sopsformat.Format{sopsformat.JSON, sopsformat.Dotenv, sopsformat.INI} {
		if !format.HasMetadata(data) {
			continue
		}
		branches, err := format.Parse(data)
		if err != nil && format == formatByName {
			return nil, unparsableError(format)
		}
		if err != nil {
			continue
		}
		if _, encrypted := macOf(format, branches[0]); !encrypted {
			continue
		}
		branches, err = d.decryptTree(ctx, format, branches)
		if err != nil {
			return nil, err
		}
		// Only the name distinguishes a binary file from JSON that has the one key "data".
		if format == sopsformat.JSON && formatByName != sopsformat.JSON && sopsformat.IsBinary(branches[0]) {
			format = sopsformat.Binary
		}
		return printPlain(format, branches[0])
	}
	return d.decryptYAML(ctx, formatByName, data)
}

// macOf returns a document's encrypted MAC, and whether the document has SOPS's metadata at all. A key named sops is
// not enough, since a chart's values may well have one.
func macOf(format sopsformat.Format, branch sops.TreeBranch) (mac string, encrypted bool) {
	prefix := stores.SopsPrefix
	if format != sopsformat.Dotenv {
		prefix = ""
		branch, _ = lookUp(branch, stores.SopsMetadataKey).(sops.TreeBranch)
	}
	mac, _ = lookUp(branch, prefix+"mac").(string)
	return mac, strings.HasPrefix(mac, "ENC[") || lookUp(branch, prefix+"lastmodified") != nil
}

func lookUp(branch sops.TreeBranch, key string) any {
	for _, item := range branch {
		if item.Key == key {
			return item.Value
		}
	}
	return nil
}

func unparsableError(format sopsformat.Format) error {
	return fmt.Errorf("has SOPS metadata, but is not valid %s", format)
}

func printPlain(format sopsformat.Format, branch sops.TreeBranch) ([]byte, error) {
	plain, err := format.Print(branch)
	if err != nil {
		return nil, fmt.Errorf("its plaintext cannot be written as %s", format)
	}
	return plain, nil
}
