package release

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"

	helmrelease "helm.sh/helm/v3/pkg/release"

	"terraform.local/terraform-provider-helm/internal/values"
)

// Our labels on a record. Helm copies labels to each later revision, whoever makes it.
const (
	// LabelPrefix is reserved.
	LabelPrefix = "terraform-provider-helm/"
	// revisionLabel marks a revision as ours only if it holds that revision's number.
	revisionLabel = LabelPrefix + "revision"
	instanceLabel = LabelPrefix + "instance"
	// secretLabel is followed by a path's digest, and holds its values.Secrecy.
	secretLabel = LabelPrefix + "value-"
)

// record is one revision, in Helm's format.
type record struct {
	*helmrelease.Release
	// ApplyMethod is Helm 4's, and is kept for it.
	ApplyMethod string `json:"apply_method,omitempty"`
	// Ours is ignored by Helm, and dropped when Helm or its SQL driver writes the record.
	Ours annex `json:"terraform_provider_helm,omitzero"`

	// stamp changes whenever the stored record does.
	stamp string
}

// annex is what a later run needs to know about a revision.
type annex struct {
	// Adopted are the objects that existed before a revision that has not succeeded.
	Adopted []string `json:"adopted,omitempty"`
	// Accepted are digests of the differences that the API server itself made to what was written.
	Accepted []string `json:"accepted,omitzero"`
	// CRDs names those from crds/, including the subcharts' that a record leaves out.
	CRDs []string `json:"crds,omitempty"`
	// Doomed are the UIDs of the objects that an uninstall set out to delete.
	Doomed []string `json:"doomed,omitzero"`
}

func writtenByUs(labels map[string]string, version int) bool {
	return labels[revisionLabel] == strconv.Itoa(version)
}

func (r *record) ours() bool { return writtenByUs(r.Labels, r.Version) }

func (r *record) marks() values.Marks {
	marks := values.Marks{}
	for key, secrecy := range r.Labels {
		if digest, ok := strings.CutPrefix(key, secretLabel); ok {
			marks[digest] = values.Secrecy(secrecy)
		}
	}
	return marks
}

// A compressor's tables cost more to allocate than most records cost to compress.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(io.Discard) }}

func (r *record) encode() (string, error) {
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	if err := errors.Join(json.NewEncoder(compressor).Encode(r), compressor.Close()); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(packed.Bytes()), nil
}

// maxRecord bounds what a record unpacks to.
const maxRecord = 256 << 20

func decodeRecord(encoded string) (*record, error) {
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	// The format also allows plain JSON.
	if unpacked, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		if content, err = io.ReadAll(io.LimitReader(unpacked, maxRecord)); err != nil {
			return nil, err
		}
	}
	r := &record{Release: &helmrelease.Release{}}
	if err := json.Unmarshal(content, r); err != nil {
		return nil, err
	}
	return r, r.validate()
}

func (r *record) validate() error {
	if r.Info == nil || r.Chart == nil || r.Chart.Metadata == nil {
		return errors.New("it has no status or no chart")
	}
	return nil
}
