package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
)

// drivers holds Helm's SQL or memory driver for each namespace.
type drivers struct {
	mu          sync.Mutex
	byNamespace map[string]*lockedDriver
}

// lockedDriver is needed because both drivers write their own fields on every call.
type lockedDriver struct {
	sync.Mutex
	driver.Driver
}

func (d *drivers) open(settings Settings, namespace string) (*lockedDriver, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if opened, ok := d.byNamespace[namespace]; ok {
		return opened, nil
	}
	opened := &lockedDriver{}
	if settings.Driver == "memory" {
		memory := driver.NewMemory()
		memory.SetNamespace(namespace)
		opened.Driver = memory
	} else {
		if settings.SQLConnection == "" {
			return nil, errors.New("the sql storage driver needs HELM_DRIVER_SQL_CONNECTION_STRING")
		}
		sql, err := driver.NewSQL(settings.SQLConnection, func(string, ...any) {}, namespace)
		if _, quotesPassword := errors.AsType[*url.Error](err); quotesPassword {
			return nil, errors.New("HELM_DRIVER_SQL_CONNECTION_STRING is not a valid URL")
		}
		if err != nil {
			return nil, fmt.Errorf("opening the SQL storage: %w", err)
		}
		opened.Driver = sql
	}
	if d.byNamespace == nil {
		d.byNamespace = map[string]*lockedDriver{}
	}
	d.byNamespace[namespace] = opened
	return opened, nil
}

// driverStore keeps records through one of Helm's drivers. These have no
// versions to compare, so the status and description serve as the stamp.
type driverStore struct {
	driver *lockedDriver
	name   string
}

func stampOf(r *helmrelease.Release) string { return r.Info.Status.String() + " " + r.Info.Description }

// detached copies a release, since the memory driver keeps and returns pointers.
func detached(r *helmrelease.Release) (*helmrelease.Release, error) {
	content, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	copied := &helmrelease.Release{Labels: maps.Clone(r.Labels)}
	return copied, json.Unmarshal(content, copied)
}

func (s *driverStore) index(context.Context) ([]entry, error) {
	s.driver.Lock()
	defer s.driver.Unlock()
	releases, err := s.driver.Query(map[string]string{"owner": "helm", "name": s.name})
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing the release's records: %w", err)
	}
	var entries []entry
	for _, r := range releases {
		entries = append(entries, entry{version: r.Version, status: r.Info.Status, labels: r.Labels})
	}
	return sortEntries(entries), nil
}

func (s *driverStore) get(_ context.Context, version int) (*record, error) {
	s.driver.Lock()
	defer s.driver.Unlock()
	return s.read(version)
}

func (s *driverStore) read(version int) (*record, error) {
	stored, err := s.driver.Get(recordName(s.name, version))
	r := &record{}
	if err == nil {
		r.Release, err = detached(stored)
	}
	if err == nil {
		err = r.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("reading revision %d: %w", version, err)
	}
	r.stamp = stampOf(r.Release)
	return r, nil
}

func (s *driverStore) create(_ context.Context, r *record) error {
	s.driver.Lock()
	defer s.driver.Unlock()
	copied, err := detached(r.Release)
	if err == nil {
		err = s.driver.Create(recordName(s.name, r.Version), copied)
	}
	if errors.Is(err, driver.ErrReleaseExists) {
		return errChanged
	}
	r.stamp = stampOf(r.Release)
	return err
}

func (s *driverStore) update(_ context.Context, r *record) error {
	return s.rewrite(r, func(*helmrelease.Release) (*helmrelease.Release, error) { return detached(r.Release) })
}

func (s *driverStore) beat(_ context.Context, r *record) error {
	return s.rewrite(r, func(stored *helmrelease.Release) (*helmrelease.Release, error) {
		stored.Info.Description = "Under way at " + time.Now().UTC().Format(time.RFC3339Nano)
		return stored, nil
	})
}

func (s *driverStore) rewrite(r *record, change func(stored *helmrelease.Release) (*helmrelease.Release, error)) error {
	s.driver.Lock()
	defer s.driver.Unlock()
	stored, err := s.read(r.Version)
	if err != nil {
		return err
	}
	if stored.stamp != r.stamp {
		return errChanged
	}
	changed, err := change(stored.Release)
	if err == nil {
		err = s.driver.Update(recordName(s.name, r.Version), changed)
	}
	if err != nil {
		return fmt.Errorf("storing revision %d: %w", r.Version, err)
	}
	r.stamp = stampOf(changed)
	return nil
}

func (s *driverStore) remove(_ context.Context, e entry) error {
	s.driver.Lock()
	defer s.driver.Unlock()
	_, err := s.driver.Delete(recordName(s.name, e.version))
	return err
}
