package tensorwire_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tw "tensorwire"
)

const app = "../app"

// changedApp has the same mappings as app, with another digest and another namespace.
func changedApp(t *testing.T) string {
	folder := t.TempDir()
	equal(t, os.CopyFS(folder, os.DirFS(app)), nil)
	file := filepath.Join(folder, "items.toml")
	equal(t, os.WriteFile(file, bytes.Replace(must(os.ReadFile(file))(t), []byte(`"shop"`), []byte(`"mall"`), 1), 0o644), nil)
	return folder
}

func (p policyCase) callWithMapping(t *testing.T, ctx context.Context, c *tw.Client) error {
	text := strings.Repeat("a", max(0, p.InputBytes-40))
	linesIn := func(namespace string) (lines []byte) {
		for n := range p.Rows {
			lines = fmt.Appendf(lines, `{"put":"id:%s:doc::%d#0","fields":{"text":"%s"}}`+"\n", namespace, n, text)
		}
		return lines
	}
	digest, namespace := "", "shop"
	switch p.Call {
	case "encode_documents":
		records := make([]row, p.Rows)
		for n := range records {
			records[n] = row{"sku": n, "part": 0, "text": text}
		}
		if p.Once {
			var lines bytes.Buffer
			_, err := tw.WriteDocuments(ctx, c, &lines, slices.Values(records), "items", tw.DocumentOptions{})
			equal(t, bytes.Contains(lines.Bytes(), []byte("id:shop")) && bytes.Contains(lines.Bytes(), []byte("id:mall")), false)
			return err
		}
		documents := must(tw.EncodeDocuments(ctx, c, records, "items", tw.DocumentOptions{}))(t)
		if digest = documents.Digest; slices.Contains(p.Script, "CHANGED") {
			namespace = "mall"
		}
		equal(t, string(documents.Lines), string(linesIn(namespace)))
	case "encode_query":
		inputs := must(c.EncodeQuery(ctx, row{"q_short": []float32{3, 4}}, "items", tw.MappingOptions{}))(t)
		equal(t, inputs, row{"input.query(q_short)": "3F19999A3F4CCCCD"})
		return nil
	case "decode_documents":
		decoded := must(c.DecodeDocuments(ctx, linesIn(namespace), "items", tw.MappingOptions{}))(t)
		digest = decoded.Digest
		equal(t, len(decoded.IDs), p.Rows)
		for n, id := range decoded.IDs {
			equal(t, id+string(decoded.Fields[n]), fmt.Sprintf(`id:shop:doc::%d#0{"text":"%s"}`, n, text))
		}
	default:
		t.Fatalf("there is no call %q", p.Call)
	}
	if slices.Contains(p.Script, "CHANGED") {
		equal(t, digest, itemsMapping(t, c).Digest)
	}
	return nil
}

func TestTheCasesForDocuments(t *testing.T) {
	backend := serve(t, "--mappings", app)
	eachCase(t, "documents", func(t *testing.T, p policyCase) {
		seen := p.play(t, backend, func(ctx context.Context, c *tw.Client) error { return p.callWithMapping(t, ctx, c) })
		if p.RPCs != nil {
			equal(t, seen, p.RPCs)
		}
	})
}
