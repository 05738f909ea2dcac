package tensorwire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	tw "tensorwire"
	"tensorwire/codecpb"
)

type item struct {
	SKU    int                `json:"sku"`
	Part   int                `json:"part"`
	Text   string             `json:"text,omitempty"`
	Vector []float32          `json:"vector"`
	Terms  map[string]float32 `json:"terms"`
	Tokens [][]int8           `json:"tokens"`
	Stray  bool               `json:"stray"`
}

// itemOf has its arrays in some rows only, so that columns have gaps.
func itemOf(n int) item {
	made := item{SKU: n, Text: strings.Repeat("a", 1000)}
	if n%2 == 0 {
		made.Vector = slices.Repeat([]float32{float32(n%100 + 1)}, 8)
	}
	if n%3 == 0 {
		made.Terms = map[string]float32{fmt.Sprint("東京", n): float32(n), "b": 1}
	}
	if n%5 == 0 {
		made.Tokens = slices.Repeat([][]int8{{int8(n), 1}}, n%4+1)
	}
	return made
}

func itemsOf(count int) (items []any) {
	for n := range count {
		items = append(items, itemOf(n))
	}
	return items
}

func itemsMapping(t *testing.T, c *tw.Client) tw.Mapping {
	mappings := must(c.ListMappings(bounded(t)))(t)
	return mappings[slices.IndexFunc(mappings, func(m tw.Mapping) bool { return m.Name == "items" })]
}

func TestAnyCutGivesTheCommandsLines(t *testing.T) {
	backend, items := serve(t, "--mappings", app), itemsOf(3000)
	halved := &scripted{script: slices.Repeat([]error{refusal(t, "REPLY_TOO_LARGE", 0)}, 7)}
	want := fed(t, app+"/items.toml", items, "--optional", "name", "--optional", "created_at", "--optional", "html")
	for _, c := range []*tw.Client{backend.connect().Client, halved.connect(t, backend, tw.RetryPolicy{})} {
		documents := must(tw.EncodeDocuments(bounded(t), c, items, "items", tw.DocumentOptions{}))(t)
		equal(t, string(documents.Lines), want)
		equal(t, len(documents.Warnings), 1)
		equal(t, documents.Digest, itemsMapping(t, c).Digest)
	}
}

func TestAnIteratorMayFillItsBuffersAgain(t *testing.T) {
	backend := serve(t, "--mappings", app)
	c := (&scripted{script: []error{refusal(t, "OVERLOADED", 0)}}).connect(t, backend, tw.RetryPolicy{})
	const count = 8000
	read := 0
	refilled := func(yield func(*item) bool) {
		one := &item{Vector: make([]float32, 8), Terms: map[string]float32{}, Text: strings.Repeat("a", 1000)}
		for read = 0; read < count; read++ {
			clear(one.Terms)
			one.SKU, one.Vector[0], one.Terms[fmt.Sprint(read)] = read, float32(read%100+1), 1
			if !yield(one) {
				return
			}
		}
	}
	var copies []item
	for one := range refilled {
		copies = append(copies, item{one.SKU, 0, one.Text, slices.Clone(one.Vector), map[string]float32{fmt.Sprint(one.SKU): 1}, nil, false})
	}
	var parts []tw.Documents
	given, warnings := 0, 0
	for part, err := range tw.StreamDocuments(bounded(t), c, refilled, "items", tw.DocumentOptions{}) {
		equal(t, err, nil)
		// A message has about 900 of them.
		equal(t, read-given < 4000, true)
		parts, given, warnings = append(parts, part), given+part.Count, warnings+len(part.Warnings)
	}
	var lines, written bytes.Buffer
	for _, part := range parts {
		lines.Write(part.Lines)
	}
	want := must(tw.EncodeDocuments(bounded(t), c, copies, "items", tw.DocumentOptions{}))(t)
	equal(t, lines.Bytes(), want.Lines)
	equal(t, warnings, 1)
	equal(t, must(tw.WriteDocuments(bounded(t), c, &written, refilled, "items", tw.DocumentOptions{}))(t), want.Report)
	equal(t, written.Bytes(), want.Lines)

	for range tw.StreamDocuments(bounded(t), c, refilled, "items", tw.DocumentOptions{}) {
		break
	}
	equal(t, read < 4000, true)
	_, err := tw.WriteDocuments(bounded(t), c, writerFunc(func([]byte) (int, error) { return 0, errOwn }), refilled, "items", tw.DocumentOptions{})
	equal(t, errors.Is(err, errOwn), true)
}

func TestBadRowsAreCountedInTheWholeInput(t *testing.T) {
	c, items := serve(t, "--mappings", app).connect().Client, itemsOf(3000)
	items[1500], items[2998] = item{SKU: 1500, Tokens: [][]int8{{1}}}, item{SKU: 2998, Text: "\xff"}
	documents := must(tw.EncodeDocuments(bounded(t), c, items, "items", tw.DocumentOptions{Rejects: true}))(t)
	equal(t, []int{documents.Count, documents.Rejects[0].Row, documents.Rejects[1].Row}, []int{2998, 1500, 2998})
	for d := range documents.All() {
		equal(t, d.ID, fmt.Sprintf("id:shop:doc::%d#0", d.Row))
	}

	_, err := tw.EncodeDocuments(bounded(t), c, items, "items", tw.DocumentOptions{})
	equal(t, err, error(documents.Rejects[0]))
	var lines bytes.Buffer
	report, err := tw.WriteDocuments(bounded(t), c, &lines, slices.Values(items), "items", tw.DocumentOptions{})
	equal(t, err, error(documents.Rejects[0]))
	equal(t, []int{report.Count, bytes.Count(lines.Bytes(), []byte("\n"))}, []int{1500, 1500})
}

func TestARecordThatIsTooLargeForTheServerFailsAlone(t *testing.T) {
	c := serve(t, "--mappings", app, "--memory-budget=32MiB", "--max-message-size=2MiB").connect().Client
	items := []item{itemOf(0), {Text: strings.Repeat("a", 20<<20)}, itemOf(2)}
	documents := must(tw.EncodeDocuments(bounded(t), c, items, "items", tw.DocumentOptions{Rejects: true}))(t)
	wantError(t, documents.Rejects[0], codes.ResourceExhausted, "MEMORY_LIMIT")
	equal(t, []int{documents.Count, documents.Rejects[0].Row, slices.Collect(documents.All())[1].Row}, []int{2, 1, 2})
}

func TestAdviceNamesTheKeysOfAMapping(t *testing.T) {
	c := serve(t, "--mappings", app).connect()
	_, err := tw.EncodeDocuments(bounded(t), c.Client, []row{{"sku": 1, "part": 0, "tokens": [][]int{{300, 0}}}}, "items", tw.DocumentOptions{})
	_, ofQuery := c.EncodeQuery(bounded(t), row{"q_terms": map[string]float64{"a": 1e300}}, "items", tw.MappingOptions{})
	for _, err := range []error{err, ofQuery} {
		wantError(t, err, codes.InvalidArgument, "VALUE_OUT_OF_RANGE")
		equal(t, []bool{strings.Contains(err.Error(), "saturate"), strings.Contains(err.Error(), "Conversion")}, []bool{true, false})
	}
}

func TestEachDocumentIsARequest(t *testing.T) {
	c := serve(t, "--mappings", app).connect()
	documents := must(tw.EncodeDocuments(bounded(t), c.Client, []row{
		{"put": "id:shop:doc:n=7:a:b", "fields": row{"year": 1}},
		{"update": "id:shop:doc:g=a b+c:%/?#東", "fields": row{"year": row{"increment": 1}}},
		{"remove": "id:shop:doc::\"a\""},
		{"remove": "id:shop:doc::a", "condition": "doc.year == 1+1"},
	}, "items", tw.DocumentOptions{}))(t)
	var requests []string
	for d := range documents.All() {
		requests = append(requests, fmt.Sprintf("%s %s %s", d.Method(), d.Path(), d.Body()))
	}
	equal(t, requests, []string{
		`POST /document/v1/shop/doc/number/7/a%3Ab {"fields":{"year":1}}`,
		`PUT /document/v1/shop/doc/group/a%20b%2Bc/%25%2F%3F%23%E6%9D%B1 {"fields":{"year":{"increment":1}}}`,
		`DELETE /document/v1/shop/doc/docid/%22a%22 {}`,
		`DELETE /document/v1/shop/doc/docid/a?condition=doc.year%20%3D%3D%201%2B1 {"condition":"doc.year == 1+1"}`,
	})
}

func TestMappingsAreListedAndPinnedOverASocketFile(t *testing.T) {
	s := &server{t: t, address: "unix:" + filepath.Join(t.TempDir(), "s"), flags: []string{"--mappings", app}}
	s.start()
	t.Cleanup(s.kill)
	c := s.connect()
	equal(t, strings.HasPrefix(s.address, "unix:/"), true)
	m := itemsMapping(t, c.Client)
	equal(t, []string{m.DocumentType, m.Namespace}, []string{"doc", "shop"})
	equal(t, slices.Contains(m.Fields, tw.Target{Name: "bits", Type: "tensor<int8>(x[1])", Column: "vector"}), true)
	equal(t, slices.Contains(m.Inputs, tw.Target{Name: "q_short", Type: "tensor<float>(x[2])", Column: "vector"}), true)

	for _, call := range []func(mapping, digest string) error{
		func(mapping, digest string) error {
			_, err := tw.EncodeDocuments(bounded(t), c.Client, itemsOf(1), mapping, tw.DocumentOptions{Digest: digest})
			return err
		},
		func(mapping, digest string) error {
			_, err := c.EncodeQuery(bounded(t), row{"alpha": 1}, mapping, tw.MappingOptions{Digest: digest})
			return err
		},
		func(mapping, digest string) error {
			_, err := c.DecodeDocuments(bounded(t), []byte(`{"documents":[]}`), mapping, tw.MappingOptions{Digest: digest})
			return err
		},
	} {
		c.calls = nil
		equal(t, call("items", m.Digest), nil)
		wantError(t, call("items", "another"), codes.FailedPrecondition, "MAPPING_CHANGED")
		wantError(t, call("itmes", ""), codes.InvalidArgument, "UNKNOWN_MAPPING")
		wantError(t, call("\xff", ""), codes.InvalidArgument, "")
		equal(t, len(c.calls), 3)
	}
	_, err := c.EncodeQuery(bounded(t), row{"alpha": math.NaN()}, "items", tw.MappingOptions{})
	wantError(t, err, codes.InvalidArgument, "")
}

func TestAReplyThatDoesNotFitItsRecordsIsRefused(t *testing.T) {
	backend := serve(t)
	for _, reply := range []*codecpb.EncodeDocumentsResponse{
		{},
		{Lines: []byte("{}\n"), LineLengths: []uint32{9}, BodyStarts: []uint32{1}, IdLengths: []uint32{0}},
		{Errors: []*codecpb.BadRow{{Row: 1, Error: &codecpb.ItemError{}}}},
	} {
		c := (&scripted{forge: reply}).connect(t, backend, tw.RetryPolicy{})
		_, err := tw.EncodeDocuments(bounded(t), c, itemsOf(1), "items", tw.DocumentOptions{Rejects: true})
		wantError(t, err, codes.Internal, "")
	}
}

func TestALongBodyIsDecodedAsOne(t *testing.T) {
	c := serve(t, "--mappings", app).connect()
	// Each result is a part of its own, and only the middle ones have features.
	var body []byte
	for n := range 6 {
		fields := row{"text": strings.Repeat("a", 600_000), "created": int64(math.MaxInt64)}
		if n == 2 || n == 3 {
			fields["short"], fields["terms"] = []int{n, 1}, row{"a": n}
			fields["matchfeatures"] = row{"f": n, "near": row{"type": "tensor<float>(k{})", "cells": row{"b": n}}}
		}
		result := row{"root": row{"children": []row{{"id": fmt.Sprint("hit", n), "relevance": n, "fields": fields}}}}
		body = append(append(body, must(json.Marshal(result))(t)...), '\n')
	}
	decoded := must(c.DecodeDocuments(bounded(t), body, "items", tw.MappingOptions{}))(t)
	equal(t, len(c.calls), 6)
	equal(t, decoded.Relevance, []float64{0, 1, 2, 3, 4, 5})
	var last struct{ Created int64 }
	equal(t, json.Unmarshal(decoded.Fields[5], &last), nil)
	equal(t, last.Created, int64(math.MaxInt64))
	for _, name := range []string{"short", "terms", "matchfeatures.f", "matchfeatures.near"} {
		equal(t, decoded.Tensors[name].Missing, []bool{true, true, false, false, true, true})
	}
	equal(t, fmt.Sprint(must(tw.RowsOf[float64](decoded.Tensors["matchfeatures.f"]))(t).Stacked.Data), "[NaN NaN 2 3 NaN NaN]")
	equal(t, fmt.Sprint(must(tw.RowsOf[float32](decoded.Tensors["short"]))(t).Stacked.Vectors()[2:5]), "[[2 1] [3 1] [NaN NaN]]")
	near := must(tw.RowsOf[float32](decoded.Tensors["matchfeatures.near"]))(t).Tensors
	equal(t, fmt.Sprint(near[0].Shape, near[3].Labels, near[3].Data, near[5].Shape), "[0] [b] [3] [0]")
	for _, field := range []*tw.TensorField{decoded.Tensors["short"], decoded.Tensors["none"]} {
		_, err := tw.RowsOf[int8](field)
		wantError(t, err, codes.InvalidArgument, "")
	}

	_, err := c.DecodeDocuments(bounded(t), append(body, `{"id":"id:shop:doc::x","fields":{"short":[1]}}`...), "items", tw.MappingOptions{})
	equal(t, strings.Contains(fmt.Sprint(err), "row 6"), true)
}

func TestOnlyTheLastPageSaysWhetherMoreFollows(t *testing.T) {
	c := serve(t, "--mappings", app).connect()
	page := `{"documents":[{"id":"id:shop:doc::a","fields":{"text":"` + strings.Repeat("a", 600_000) + `"}}],"continuation":"x"}` + "\n"
	for body, incomplete := range map[string]bool{
		strings.Repeat(page, 6):                                             true,
		strings.Repeat(page, 6) + `{"documents":[]}`:                        false,
		`{"root":{"coverage":{"degraded":{"timeout":true}},"children":[]}}`: true,
	} {
		equal(t, must(c.DecodeDocuments(bounded(t), []byte(body), "items", tw.MappingOptions{}))(t).Incomplete, incomplete)
	}
}
