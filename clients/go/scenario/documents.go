package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tensorwire"
)

const mapping = "items"

// item has what the rows of rows.jsonl hold in one way only.
type item struct {
	SKU       string       `json:"sku"`
	Part      int          `json:"part"`
	Name      string       `json:"name"`
	Vector    []float32    `json:"vector"`
	Year      *int         `json:"year,omitempty"`
	Created   time.Time    `json:"created_at,omitzero"`
	Tags      []string     `json:"tags,omitempty"`
	HTML      string       `json:"html,omitempty"`
	Scores    []float32    `json:"scores,omitempty"`
	Grid      [][3]float32 `json:"grid,omitempty"`
	Thumbnail []byte       `json:"thumbnail,omitempty"`
}

// A document's fields come in the order of its record's, so each order has a struct.
type numberedItem struct {
	item
	Tokens [][]float32        `json:"tokens,omitempty"`
	Terms  map[string]float32 `json:"terms,omitempty"`
	Stock  map[string]int     `json:"stock,omitempty"`
}

type labelledItem struct {
	item
	Terms  sparse               `json:"terms"`
	Tokens map[string][]float32 `json:"tokens"`
}

type sparse struct {
	Indices []int     `json:"indices"`
	Values  []float32 `json:"values"`
}

func input(name string) []byte {
	return must(os.ReadFile(filepath.Join(os.Args[3], name)))
}

func items(yield func(any) bool) {
	for line := range bytes.Lines(input("rows.jsonl")) {
		var row any = new(numberedItem)
		if json.Unmarshal(line, row) != nil {
			row = new(labelledItem)
			must(0, json.Unmarshal(line, row))
		}
		if !yield(row) {
			return
		}
	}
}

func puts(ctx context.Context, client *tensorwire.Client) tensorwire.Documents {
	return must(tensorwire.EncodeDocuments(ctx, client, slices.Collect(items), mapping, tensorwire.DocumentOptions{Rejects: true}))
}

func documents(ctx context.Context, client *tensorwire.Client) (string, error) {
	return string(puts(ctx, client).Lines), nil
}

func updates(ctx context.Context, client *tensorwire.Client) (string, error) {
	var lines bytes.Buffer
	_, err := tensorwire.WriteDocuments(ctx, client, &lines, items, mapping, tensorwire.DocumentOptions{Update: new(true), Rejects: true})
	return lines.String(), err
}

func requests(ctx context.Context, client *tensorwire.Client) (lines string, err error) {
	for d := range puts(ctx, client).All() {
		lines += must(asJSON(map[string]string{"id": d.ID, "method": d.Method(), "path": d.Path(), "body": string(d.Body())})) + "\n"
	}
	return lines, nil
}

func rejects(ctx context.Context, client *tensorwire.Client) (string, error) {
	var rows [][]any
	for _, bad := range puts(ctx, client).Rejects {
		rows = append(rows, []any{bad.Row, bad.ID, bad.Field, tensorwire.ReasonOf(bad)})
	}
	return asJSON(rows)
}

func query(ctx context.Context, client *tensorwire.Client) (string, error) {
	var values struct {
		Vector []float32          `json:"vector"`
		Terms  map[string]float32 `json:"q_terms"`
		Tokens [][]float32        `json:"q_tokens"`
		Alpha  float64            `json:"alpha"`
	}
	must(0, json.Unmarshal(input("query.json"), &values))
	return asJSON(must(client.EncodeQuery(ctx, values, mapping, tensorwire.MappingOptions{})))
}

func hits(ctx context.Context, client *tensorwire.Client) (string, error) {
	decoded := must(client.DecodeDocuments(ctx, input("result.json"), mapping, tensorwire.MappingOptions{}))
	if decoded.Incomplete {
		return "", errors.New("the result is said to be incomplete")
	}
	tensors := map[string][]any{}
	for name, field := range decoded.Tensors {
		tensors[name] = map[tensorwire.ElementType]func(*tensorwire.TensorField) []any{
			tensorwire.ElementFloat64: described[float64], tensorwire.ElementFloat32: described[float32], tensorwire.ElementInt8: described[int8],
		}[field.Element](field)
	}
	return asJSON(map[string]any{"ids": decoded.IDs, "relevance": decoded.Relevance, "fields": decoded.Fields, "tensors": tensors})
}

func described[T float64 | float32 | int8](field *tensorwire.TensorField) []any {
	rows, all := must(tensorwire.RowsOf[T](field)), make([]any, len(field.Missing))
	for i, isMissing := range field.Missing {
		var row tensorwire.Tensor[T]
		if rows.Tensors != nil {
			row = rows.Tensors[i]
		} else {
			row.Data, row.Shape = rows.Stacked.Vectors()[i], rows.Stacked.Shape[1:]
		}
		if !isMissing {
			all[i] = map[string]any{"shape": row.Shape, "labels": append([]string{}, row.Labels...), "cells": append([]T{}, row.Data...)}
		}
	}
	return all
}

func asJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
