// Command scenario does what every client must do alike, and writes the results for comparison.
//
//	scenario ADDRESS OUTDIR INDIR
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"tensorwire"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: scenario ADDRESS OUTDIR INDIR")
	}
	client, err := tensorwire.NewClient(os.Args[1], tensorwire.WithPlaintext())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()

	for name, step := range map[string]func(context.Context, *tensorwire.Client) (string, error){
		"embedding.hex":   embedding,
		"mixed.json":      mixed,
		"large.sha256":    large,
		"batch.txt":       batch,
		"refused.txt":     refused,
		"documents.jsonl": documents,
		"updates.jsonl":   updates,
		"requests.jsonl":  requests,
		"rejects.json":    rejects,
		"query.json":      query,
		"hits.json":       hits,
	} {
		text, err := step(ctx, client)
		if err == nil {
			err = os.WriteFile(filepath.Join(os.Args[2], name), []byte(text), 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func floats(count int, value func(i int) float32) []float32 {
	data := make([]float32, count)
	for i := range data {
		data[i] = value(i)
	}
	return data
}

func decodesTo(ctx context.Context, client *tensorwire.Client, encoded tensorwire.Encoded, want tensorwire.Tensor[float32]) error {
	got, err := tensorwire.Decode[float32](ctx, client, encoded, tensorwire.DecodeOptions{})
	if err == nil && !reflect.DeepEqual(got.Tensor, want) {
		err = fmt.Errorf("another tensor came back: %s with shape %v, names %q and %q, labels %q", got.Type, got.Shape, got.Mapped, got.Indexed, got.Labels)
	}
	return err
}

func embedding(ctx context.Context, client *tensorwire.Client) (string, error) {
	data := floats(384, func(i int) float32 { return float32(i-192) / 256 })
	encoded, err := tensorwire.Encode(ctx, client, tensorwire.Vector(data),
		tensorwire.EncodeOptions{Type: "tensor<bfloat16>(x[384])", Format: tensorwire.FormatHex})
	return encoded.Text(), err
}

func mixed(ctx context.Context, client *tensorwire.Client) (string, error) {
	tensor := tensorwire.Tensor[float32]{
		Data:   floats(12, func(i int) float32 { return float32(i)*0.5 - 2 }),
		Shape:  []int{3, 4},
		Labels: []string{"a", "two words", "東京"},
	}
	encoded, err := tensorwire.Encode(ctx, client, tensor,
		tensorwire.EncodeOptions{Type: "tensor<float>(token{},x[4])", Format: tensorwire.FormatJSON})
	if err != nil {
		return "", err
	}
	tensor.Mapped, tensor.Indexed = []string{"token"}, []string{"x"}
	return encoded.Text(), decodesTo(ctx, client, encoded, tensor)
}

func large(ctx context.Context, client *tensorwire.Client) (string, error) {
	tensor := tensorwire.Tensor[float32]{
		Data:  floats(4096*4096, func(i int) float32 { return float32(i%65521 - 32760) }),
		Shape: []int{4096, 4096},
	}
	encoded, err := tensorwire.Encode(ctx, client, tensor, tensorwire.EncodeOptions{CellType: tensorwire.CellFloat})
	if err != nil {
		return "", err
	}
	tensor.Indexed = []string{"d0", "d1"}
	return fmt.Sprintf("%x", sha256.Sum256(encoded.Data)), decodesTo(ctx, client, encoded, tensor)
}

func batch(ctx context.Context, client *tensorwire.Client) (string, error) {
	results, err := tensorwire.EncodeBatch(ctx, client, []tensorwire.Tensor[float32]{
		tensorwire.Vector([]float32{1, 2}),
		tensorwire.Vector([]float32{300, 0}),
		tensorwire.Vector([]float32{-3, 4}),
	}, tensorwire.EncodeOptions{Type: "tensor<int8>(x[2])", Format: tensorwire.FormatHex})
	var lines strings.Builder
	for _, result := range results {
		if result.Err != nil {
			fmt.Fprintln(&lines, tensorwire.ReasonOf(result.Err))
		} else {
			fmt.Fprintln(&lines, result.Value.Text())
		}
	}
	return lines.String(), err
}

func refused(ctx context.Context, client *tensorwire.Client) (string, error) {
	_, err := tensorwire.Encode(ctx, client, tensorwire.Vector([]float32{0.7}), tensorwire.EncodeOptions{CellType: tensorwire.CellInt8})
	if reason := tensorwire.ReasonOf(err); reason != "" {
		return reason, nil
	}
	return "", fmt.Errorf("0.7 as int8 gave %v, not a refusal with a reason", err)
}
