package release

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// store keeps the records of one release. Unlike Helm's drivers it can list
// revisions without reading them, and it fails with errChanged rather than
// overwrite another writer.
type store interface {
	// index lists the revisions, oldest first.
	index(ctx context.Context) ([]entry, error)
	get(ctx context.Context, version int) (*record, error)
	create(ctx context.Context, r *record) error
	update(ctx context.Context, r *record) error
	// beat changes the record's stamp. It reads nothing of r that Helm writes.
	beat(ctx context.Context, r *record) error
	remove(ctx context.Context, e entry) error
}

// entry is what is known of a revision without reading it.
type entry struct {
	version int
	status  helmrelease.Status
	labels  map[string]string
	uid     types.UID
}

func sortEntries(entries []entry) []entry {
	slices.SortFunc(entries, func(a, b entry) int { return a.version - b.version })
	return entries
}

func recordName(release string, version int) string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", release, version)
}

// Annotations, unlike labels, do not outlive a write by Helm.
const (
	runAnnotation       = LabelPrefix + "run"
	heartbeatAnnotation = LabelPrefix + "heartbeat"
)

// objectStore keeps records in Secrets or ConfigMaps.
type objectStore struct {
	client   *cluster.Client
	resource cluster.Resource
	release  manifest.Owner
	// run tells this operation's writes from everyone else's.
	run string
}

func (s *objectStore) index(ctx context.Context) ([]entry, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": s.release.Name})
	if err != nil {
		return nil, err
	}
	items, err := s.client.ListMetadata(ctx, s.resource, s.release.Namespace, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, fmt.Errorf("listing the release's records: %w", err)
	}
	var entries []entry
	for _, item := range items {
		version, err := strconv.Atoi(strings.TrimPrefix(item.Name, strings.TrimSuffix(recordName(s.release.Name, 0), "0")))
		if err == nil {
			entries = append(entries, entry{version: version, status: helmrelease.Status(item.Labels["status"]), labels: item.Labels, uid: item.UID})
		}
	}
	return sortEntries(entries), nil
}

func (s *objectStore) get(ctx context.Context, version int) (*record, error) {
	object, err := s.client.Get(ctx, s.resource, s.release.Namespace, recordName(s.release.Name, version))
	if err != nil {
		return nil, fmt.Errorf("reading revision %d: %w", version, err)
	}
	if object == nil {
		return nil, errChanged
	}
	encoded := manifest.Text(object, "data", "release")
	if s.resource == cluster.Secrets {
		inner, _ := base64.StdEncoding.DecodeString(encoded) // The API server has checked it.
		encoded = string(inner)
	}
	r, err := decodeRecord(encoded)
	if err != nil {
		return nil, fmt.Errorf("the record of revision %d, %s, is corrupt: %w. Restore it from a backup, or delete it to fall back on the revision before",
			version, manifest.RefOf(object), err)
	}
	r.Labels, r.stamp = object.GetLabels(), object.GetResourceVersion()
	return r, nil
}

func (s *objectStore) object(r *record, timeLabel string) (*manifest.Object, error) {
	encoded, err := r.encode()
	if err != nil {
		return nil, err
	}
	object := &manifest.Object{Object: map[string]any{"apiVersion": "v1", "kind": s.resource.Kind}}
	if s.resource == cluster.Secrets {
		object.Object["type"], encoded = "helm.sh/release.v1", base64.StdEncoding.EncodeToString([]byte(encoded))
	}
	object.Object["data"] = map[string]any{"release": encoded}
	all := map[string]string{}
	maps.Copy(all, r.Labels)
	maps.Copy(all, map[string]string{
		"owner": "helm", "name": r.Name, "status": r.Info.Status.String(), "version": strconv.Itoa(r.Version),
		timeLabel: strconv.FormatInt(time.Now().Unix(), 10),
	})
	object.SetLabels(all)
	object.SetAnnotations(map[string]string{runAnnotation: s.run})
	object.SetNamespace(s.release.Namespace)
	object.SetName(recordName(r.Name, r.Version))
	return object, nil
}

func (s *objectStore) create(ctx context.Context, r *record) error {
	object, err := s.object(r, "createdAt")
	if err == nil {
		object, err = s.client.Create(ctx, s.resource, object)
	}
	if apierrors.IsAlreadyExists(err) {
		return errChanged
	}
	if err != nil {
		return fmt.Errorf("storing revision %d: %w", r.Version, err)
	}
	r.stamp = object.GetResourceVersion()
	return nil
}

func (s *objectStore) update(ctx context.Context, r *record) error {
	object, err := s.object(r, "modifiedAt")
	if err != nil {
		return err
	}
	return s.write(ctx, r, func() (string, error) {
		object.SetResourceVersion(r.stamp)
		written, err := s.client.In(s.resource, s.release.Namespace).Update(ctx, object, metav1.UpdateOptions{FieldManager: manifest.FieldManager})
		if err != nil {
			return "", err
		}
		return written.GetResourceVersion(), nil
	})
}

func (s *objectStore) beat(ctx context.Context, r *record) error {
	return s.write(ctx, r, func() (string, error) {
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%q}}}`,
			r.stamp, heartbeatAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
		return s.client.PatchMetadata(ctx, s.resource, s.release.Namespace, recordName(s.release.Name, r.Version), patch)
	})
}

// write tells a conflict with our own write, whose answer was lost, from one with another writer.
func (s *objectStore) write(ctx context.Context, r *record, send func() (stamp string, err error)) error {
	for {
		stamp, err := send()
		if err == nil {
			r.stamp = stamp
			return nil
		}
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			var live *manifest.Object
			if live, err = s.client.Get(ctx, s.resource, s.release.Namespace, recordName(s.release.Name, r.Version)); err == nil {
				if live == nil || manifest.Annotation(live, runAnnotation) != s.run || live.GetResourceVersion() == r.stamp {
					return errChanged
				}
				r.stamp = live.GetResourceVersion()
				continue
			}
		}
		return fmt.Errorf("storing revision %d: %w", r.Version, err)
	}
}

func (s *objectStore) remove(ctx context.Context, e entry) error {
	err := s.client.Delete(ctx, s.resource, s.release.Namespace, recordName(s.release.Name, e.version), e.uid, metav1.DeletePropagationBackground)
	if err != nil {
		return fmt.Errorf("deleting the record of revision %d: %w", e.version, err)
	}
	return nil
}

// ValidateLabel returns why a user cannot put a label on a release, or nil.
func ValidateLabel(key, value string) error {
	if slices.Contains(driver.GetSystemLabels(), key) || strings.HasPrefix(key, LabelPrefix) {
		return errors.New("that name is reserved")
	}
	_, err := labels.ValidatedSelectorFromSet(labels.Set{key: value})
	return err
}
