package decrypt

import (
	"bytes"
	"context"
	"fmt"

	"github.com/getsops/sops/v3"

	"github.com/gitops-ops/gitops-ops/internal/render/sopsformat"
)

// document is one document of a YAML file. branch is set if it is encrypted.
type document struct {
	sopsformat.Piece
	branch sops.TreeBranch
}

// decryptYAML decrypts the documents of a YAML file. Documents that were encrypted as one file carry the same MAC,
// which covers them all. Documents that are not encrypted keep their bytes. formatByName is the format that the file's
// name implies.
func (d decrypter) decryptYAML(ctx context.Context, formatByName sopsformat.Format, data []byte) ([]byte, error) {
	var all []*document
	for _, piece := range sopsformat.SplitYAML(data) {
		all = append(all, &document{Piece: piece})
	}
	withLine := func(doc *document, err error) error {
		if len(all) == 1 {
			return err
		}
		return fmt.Errorf("the document at line %d: %w", doc.Line, err)
	}

	var macs []string
	byMAC := map[string][]*document{}
	for _, doc := range all {
		if !bytes.Contains(doc.Text, []byte("sops")) {
			continue
		}
		branches, err := sopsformat.YAML.Parse(doc.Text)
		if err != nil || len(branches) != 1 {
			if formatByName == sopsformat.YAML && sopsformat.YAML.HasMetadata(doc.Text) {
				return nil, withLine(doc, unparsableError(sopsformat.YAML))
			}
			continue
		}
		if mac, encrypted := macOf(sopsformat.YAML, branches[0]); encrypted {
			if byMAC[mac] == nil {
				macs = append(macs, mac)
			}
			doc.branch = branches[0]
			byMAC[mac] = append(byMAC[mac], doc)
		}
	}
	for _, mac := range macs {
		if err := d.decryptDocuments(ctx, byMAC[mac]); err != nil {
			return nil, withLine(byMAC[mac][0], err)
		}
	}

	plain := make([]byte, 0, len(data))
	for _, doc := range all {
		plain = append(plain, doc.Text...)
	}
	return plain, nil
}

// decryptDocuments replaces the text of documents that share a MAC by their plaintext.
func (d decrypter) decryptDocuments(ctx context.Context, documents []*document) error {
	var branches sops.TreeBranches
	for _, doc := range documents {
		branches = append(branches, doc.branch)
	}
	branches, err := d.decryptTree(ctx, sopsformat.YAML, branches)
	if err != nil {
		return err
	}
	for i, doc := range documents {
		plain, err := printPlain(sopsformat.YAML, branches[i])
		if err != nil {
			return err
		}
		if doc.HasSeparator() {
			plain = append([]byte("---\n"), plain...)
		}
		doc.Text = plain
	}
	return nil
}
