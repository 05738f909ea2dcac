package tensorwire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tw "tensorwire"
)

type row = map[string]any

// fed is what the command makes of records as encoding/json writes them.
func fed(t *testing.T, mapping string, records []any, flags ...string) string {
	t.Helper()
	var lines, complaints bytes.Buffer
	for _, record := range records {
		equal(t, json.NewEncoder(&lines).Encode(record), nil)
	}
	command := exec.Command(binaryPath(), append([]string{"feed", "-", "--allow-repeats", "--mapping", mapping}, flags...)...)
	command.Stdin, command.Stderr = &lines, &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatal(&complaints)
	}
	return string(output)
}

// everyKind is a folder with the mapping "all", which has a field of each kind.
func everyKind(t *testing.T) string {
	folder := t.TempDir()
	equal(t, os.WriteFile(filepath.Join(folder, "all.toml"), []byte("skip = ['html']\noptional = ['html']"), 0o644), nil)
	equal(t, os.WriteFile(filepath.Join(folder, "all.sd"), []byte(`schema all { document all {
		struct pair { field a type int {} field b type string {} }
		field s type string {}  field t type string {}  field n type long {}  field d type double {}  field ok type bool {}
		field blob type raw {}  field at type position {}  field pair type pair {}  field pairs type array<pair> {}
		field longs type array<long> {}  field floats type array<float> {}  field flags type array<bool> {}
		field blobs type array<raw> {}  field texts type array<string> {}  field lists type array<array<int>> {}
		field counts type map<string,int> {}  field names type map<int,string> {}  field set type weightedset<string> {}
		field v type tensor<float>(x[2]) {}  field grid type tensor<float>(y[2],x[3]) {}  field bytes type tensor<int8>(x[2]) {}
		field cells type tensor<float>(k{}) {}  field blocks type tensor<float>(k{},x[2]) {}  field two type tensor<float>(p{},k{}) {}
	} }`), 0o644), nil)
	return folder
}

type (
	base struct {
		ID int    `json:"id"`
		S  string `json:"s"`
		T  string `json:"t,omitempty"`
	}
	Extra struct {
		N int64 `json:"n"`
	}
	shouting string
	indented struct{ ID int }
	failing  struct{}
	vector   []float32
	level    uint8
	sparse   struct {
		Indices []int64   `json:"indices"`
		Values  []float32 `json:"values"`
	}
	node struct{ Next *node }
)

var errOwn = errors.New("its own fault")

func (s shouting) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(s))), nil }
func (l level) MarshalJSON() ([]byte, error)    { return fmt.Appendf(nil, "%d", 10*int(l)), nil }
func (failing) MarshalJSON() ([]byte, error)    { return nil, errOwn }
func (i indented) MarshalJSON() ([]byte, error) {
	return json.MarshalIndent(row{"id": i.ID, "v": []int{1, 2}}, "", " ")
}

func TestRecordsMeanWhatEncodingJSONWrites(t *testing.T) {
	folder := everyKind(t)
	c := serve(t, "--mappings", folder).connect()
	type tagged struct {
		base
		*Extra
		T      shouting  `json:"t,omitzero"`
		D      *float64  `json:"d,omitempty,string"`
		V      vector    `json:"v"`
		Grid   [2][3]int `json:"grid,omitzero"`
		When   time.Time `json:"html,omitzero"`
		Hidden string    `json:"-"`
		Blob   []byte    `json:"blob,omitempty"`
		secret int
	}
	records := []any{
		tagged{base: base{1, "a", "lost to the outer one"}, Hidden: "x", secret: 1},
		&tagged{base{2, "", ""}, &Extra{math.MinInt64}, "loud", new(0.1), vector{1, -2}, [2][3]int{{1, 2, 3}, {4, 5, 6}}, time.Unix(1, 0), "", []byte{0, 255}, 0},
		indented{3},
		json.RawMessage("{\n\"id\": 4, \"s\": \"\\ufffd\"}"),
		row{"update": "id:all:all::5", "fields": map[string]map[string]int{"n": {"increment": 1}}},
		row{"put": "id:all:all::6", "fields": map[string]int{"n": 1}},
		map[string]int{"id": 7, "n": 1},
	}
	// Text is searched, and keys are sorted, eight bytes at a time.
	texts, weights := []string{}, map[string]float32{}
	for n := range 18 {
		for _, special := range []string{`"`, `\`, "\n", "é", "!"} {
			text := strings.Repeat("a", n) + special + "0123456789"[n%10:]
			texts, weights[text] = append(texts, text), float32(len(texts))
		}
	}
	for _, members := range []row{
		{"texts": texts, "cells": weights},
		{"s": "quotes \" and \\ and\ttabs\n, <東京> 🦊 \u2028 \ufffd in a text of some length", "t": netip.IPv6Loopback()},
		{"n": uint64(math.MaxInt64), "d": float32(0.1), "ok": true},
		{"n": json.Number("9007199254740993"), "d": 1e-7}, {"n": big.NewInt(-9007199254740993), "d": 1e300},
		{"longs": []int64{math.MaxInt64, -9007199254740993}, "floats": []float32{0.1, 1e20}, "flags": []bool{true, false}},
		{"longs": []level{1, 2}, "floats": []any{0.1, 2.0}, "texts": []string{"", "a"}}, {"longs": []any{1, json.Number("2")}},
		{"longs": []int{}, "counts": map[string]int{}, "blob": []byte{}, "cells": map[string]float32{}, "blocks": [][]float32{}},
		{"s": "nils", "longs": []int(nil), "counts": map[string]int(nil), "blob": []byte(nil), "v": (*vector)(nil), "d": nil},
		{"lists": [][]int{{1}, {}, {2, 3}}, "blobs": [][]byte{{1}, {2}}}, {"lists": [][]int16{{1, 2}, {3, 4}}, "bytes": [2]byte{1, 2}},
		{"at": map[string]float64{"lat": 63.4, "lng": 10.4}, "pair": map[string]int{"a": 1}, "pairs": []row{{"a": 1, "b": nil}}},
		{"counts": map[string]uint16{"b": 2, "": 1, "東京": 3}, "names": map[int]string{10: "a", 9: "b"}, "set": map[shouting]int{"a": -1}},
		{"counts": map[string]int{"size": 1, "type": 2}, "v": row{"values": []float32{1, 2}}},
		{"cells": map[uint32]float64{7: 0.5, 10: 1}, "blocks": map[string][2]float32{"b": {1, 2}, "a": {3, 4}}},
		{"cells": sparse{[]int64{math.MaxUint32, 0}, []float32{0.5, 1}}, "blocks": [][]float64{{1, 2}, {3, 4}, {5, 6}}},
		{"cells": sparse{[]int64{math.MaxUint32 + 1}, []float32{1}}}, {"cells": row{"indices": []int{3}, "values": []float64{1}}},
		{"cells": []float32{1, 2, 3}, "two": map[string]map[string]float32{"a": {"b": 1}}, "grid": []int8{1, 2, 3, 4, 5, 6}},
	} {
		members["id"] = len(records) + 1
		records = append(records, members)
	}
	for _, update := range []bool{false, true} {
		documents := must(tw.EncodeDocuments(bounded(t), c.Client, records, "all", tw.DocumentOptions{Update: &update}))(t)
		want := strings.SplitAfter(fed(t, filepath.Join(folder, "all.toml"), records, map[bool][]string{true: {"--update"}}[update]...), "\n")
		for d := range documents.All() {
			equal(t, string(d.Line), want[d.Row])
		}
		equal(t, documents.Count, len(records))
	}
}

func TestTensorsAreMembersAsTheirSlicesAndMapsAre(t *testing.T) {
	folder := everyKind(t)
	c := serve(t, "--mappings", folder).connect()
	blocks := map[string][]float32{"a": {1, 2}, "東京": {3, 4}}
	var ours, plain []any
	for _, pair := range [][3]any{
		{"v", must(tw.FromBase64[float32]("AACAPwAAAMA="))(t), []int{1, -2}},
		{"v", []tw.BFloat16{0x3F80, 0xC000}, []int{1, -2}},
		{"v", &tw.Decoded[tw.Float16]{Tensor: tw.Tensor[tw.Float16]{Data: []tw.Float16{0x3C00, 0xC000}, Indexed: []string{"x"}}}, []int{1, -2}},
		{"v", tw.Tensor[float32]{}, nil},
		{"v", tw.Encoded{Data: []byte("3F800000C0000000"), Format: tw.FormatHex}, []int{1, -2}},
		{"bytes", []byte{1, 255}, []int{1, -1}},
		{"grid", must(tw.Matrix([][]uint8{{1, 2, 3}, {4, 5, 6}}))(t), [][]int{{1, 2, 3}, {4, 5, 6}}},
		{"blocks", must(tw.Mixed(blocks))(t), blocks},
		{"blocks", must(tw.Matrix[float32](nil))(t), []int{}},
		{"cells", tw.Sparse(map[string]int8{}), row{}},
		{"two", tw.Tensor[float64]{Data: []float64{1, 2}, Shape: []int{2}, Labels: []string{"a", "b", "a", "c"}}, row{"a": row{"b": 1, "c": 2}}},
		{"n", *big.NewInt(5), 5},
		{"n", float32(1 << 30), 1 << 30},
	} {
		ours = append(ours, row{"id": 1, "s": "", pair[0].(string): pair[1]})
		plain = append(plain, row{"id": 1, "s": "", pair[0].(string): pair[2]})
	}
	documents := must(tw.EncodeDocuments(bounded(t), c.Client, ours, "all", tw.DocumentOptions{}))(t)
	want := strings.SplitAfter(fed(t, filepath.Join(folder, "all.toml"), plain), "\n")
	for d := range documents.All() {
		equal(t, string(d.Line), want[d.Row])
	}
	equal(t, documents.Count, len(plain))
}

func TestWhatWouldChangeIsItsRowsError(t *testing.T) {
	c := serve(t, "--mappings", everyKind(t)).connect()
	cycle := &node{}
	cycle.Next = cycle
	type (
		left  struct{ A int }
		right struct{ A int }
	)
	for _, bad := range []struct {
		field string
		value any
		says  string
	}{
		{"s", "a long text that ends in \xff", "UTF-8"},
		{"texts", []string{"\xed\xa0\x80"}, "UTF-8"},
		{"s", json.RawMessage("\"\xff\""), "UTF-8"},
		{"cells", map[string]float32{"\xc3": 1, "\xa9": 2}, "UTF-8"},
		{"cells", tw.Sparse(map[string]float32{"\xff": 1}), "UTF-8"},
		{"d", math.NaN(), "NaN"},
		{"pair", row{"a": math.Inf(1)}, "NaN"},
		{"n", float64(1 << 60), "too large"},
		{"longs", []float64{1 << 60}, "too large"},
		{"n", uint64(math.MaxUint64), "18446744073709551615"},
		{"n", json.Number("1,2"), "number"},
		{"s", failing{}, errOwn.Error()},
		{"s", make(chan int), "chan int"},
		{"pair", cycle, "holds itself"},
		{"pair", struct{ a int }{1}, "no exported field"},
		{"pair", struct {
			left
			right
		}{}, "two fields"},
		{"pair", struct {
			indented `json:"a"`
			failing  `json:"b"`
		}{}, "must be exported"},
		{"counts", map[any]int{1: 1, "1": 2}, "two keys"},
		{"grid", [][]float32{{1, 2, 3, 4}, {5, 6}}, "3"},
		{"grid", tw.Tensor[float32]{Data: ramp(6), Shape: []int{2, 3}, Indexed: []string{"x", "y"}}, "order"},
		{"v", tw.Tensor[float32]{Data: ramp(3), Shape: []int{2}}, "do not fill"},
		{"cells", tw.Tensor[float32]{Data: ramp(2), Labels: []string{"a", "b", "c"}}, "shared equally"},
		{"cells", sparse{[]int64{1, 2}, []float32{1}}, "2"},
		{"blocks", [][]tw.Float16{{1, 2}, {3}}, "16-bit"},
		{"blocks", row{"a": tw.Vector(ramp(2))}, "the record itself"},
	} {
		good := row{"id": "good", "v": []float32{1, 2}, "html": bad.value}
		records := []row{good, {"id": "bad", "v": []float32{3, 4}, bad.field: bad.value}, good}
		documents := must(tw.EncodeDocuments(bounded(t), c.Client, records, "all", tw.DocumentOptions{Rejects: true}))(t)
		equal(t, string(documents.Lines), strings.Repeat(`{"put":"id:all:all::good","fields":{"v":{"type":"tensor<float>(x[2])","values":"3F80000040000000"}}}`+"\n", 2))
		e := documents.Rejects[0]
		if e.Row != 1 || e.ID != "bad" || e.Field != bad.field || !strings.Contains(e.Error(), bad.says) || !strings.Contains(e.Error(), `row 1, id "bad"`) {
			t.Errorf("%T gave %#v: %v", bad.value, e, e)
		}
	}
	notRecords := []any{nil, 1, []int{1}, time.Now(), (*base)(nil), row{"id": 1, "\xff": 1}, failing{}}
	documents := must(tw.EncodeDocuments(bounded(t), c.Client, notRecords, "all", tw.DocumentOptions{Rejects: true}))(t)
	equal(t, len(documents.Rejects), len(notRecords))
	for n, e := range documents.Rejects {
		equal(t, strings.Contains(e.Error(), fmt.Sprintf("row %d: the record cannot be sent", n)), true)
	}
}
