//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
)

type scenario struct {
	name string
	run  func(*trial)
	// alone leaves out hashicorp/helm, which would take too long.
	alone bool
}

var scenarios = []scenario{
	{name: "fleet", run: func(t *trial) { fleet(t, 50) }},
	{name: "remote", run: remote},
	{name: "single", run: single},
	{name: "chart", run: func(t *trial) { largeChart(t, 500) }},
	{name: "index", run: largeIndex},
	{name: "history", run: longHistory},
	{name: "latency", run: latency},
	{name: "many-releases", run: func(t *trial) { fleet(t, 500) }, alone: true},
	{name: "many-objects", run: func(t *trial) { largeChart(t, 5000) }, alone: true},
}

func fleet(t *trial, count int) {
	t.repository.Add(application)
	t.configure(count, "first")
	t.measure(fmt.Sprintf("Apply %d releases", count), apply...)
	t.measureEmptyPlan(fmt.Sprintf("Plan %d releases", count))
	t.configure(count, "second")
	t.measure(fmt.Sprintf("Upgrade %d releases", count), apply...)
	t.measure(fmt.Sprintf("Destroy %d releases", count), destroy...)
}

func remote(t *trial) {
	distant := t.cluster.Proxy(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(30 * time.Millisecond)
		next.ServeHTTP(w, r)
	})
	defer distant.Close()
	t.connect(distant.URL)
	t.repository.Add(application)
	t.configure(50, "first")
	t.measure("Apply 50 releases, 30 ms away", apply...)
	t.measureEmptyPlan("Plan 50 releases, 30 ms away")
}

func single(t *trial) {
	t.repository.Add(application)
	t.configure(1, "first")
	t.measure("Apply 1 release", apply...)
}

func largeChart(t *trial, objects int) {
	t.repository.Add(configMaps)
	t.configure(1, strconv.Itoa(objects))
	t.measure(fmt.Sprintf("Apply %d ConfigMaps", objects), apply...)
}

func largeIndex(t *trial) {
	t.repository.Add(configMaps)
	t.configure(20, "1")
	t.cli(apply...)
	for i := range 12_500 {
		name := fmt.Sprint("chart-", i/125)
		version := fmt.Sprintf("1.%d.0", i%125)
		t.repository.List(name, version, name+"-"+version+".tgz", indexEntry)
	}
	t.measureEmptyPlan("Plan 20 pinned releases, 10 MB index")
	t.measure("First plan of the same", "plan", "-state=none.tfstate")
}

func longHistory(t *trial) {
	// Noise does not compress, and this much makes a record of 129 kB.
	noise := make([]byte, 42_400)
	_, _ = rand.Read(noise) // It never fails.
	t.repository.Add(chartOf(configMap("noise", base64.StdEncoding.EncodeToString(noise))))
	t.configure(1, "first")
	t.cli(apply...)
	t.measureEmptyPlan("Plan with 1 revision of 129 kB")
	t.check(copyRevision(t, 99))
	t.configure(1, "second")
	t.cli(apply...)
	t.measureEmptyPlan("Plan with 100 revisions")
	t.measure("Destroy with 100 revisions", destroy...)
}

// copyRevision fills the history up to last with copies of the first revision, much faster than upgrades would.
func copyRevision(t *trial, last int) error {
	secrets := t.cluster.Typed.CoreV1().Secrets(namespace)
	first, err := secrets.Get(t.ctx, "sh.helm.release.v1.app-0.v1", metav1.GetOptions{})
	if err != nil {
		return err
	}
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(first.Data["release"])))
	if err != nil {
		return err
	}
	record, err := io.ReadAll(unpacked)
	errs := []error{err, secrets.Delete(t.ctx, first.Name, metav1.DeleteOptions{})}
	for version := 1; version <= last; version++ {
		status := "superseded"
		if version == last {
			status = "deployed"
		}
		var packed bytes.Buffer
		compressor := gzip.NewWriter(&packed)
		_, err := strings.NewReplacer(`"version":1,`, fmt.Sprintf(`"version":%d,`, version), `"deployed"`, strconv.Quote(status)).WriteString(compressor, string(record))
		errs = append(errs, err, compressor.Close())
		secret := &corev1.Secret{Type: first.Type, StringData: map[string]string{"release": base64.StdEncoding.EncodeToString(packed.Bytes())}}
		secret.Name = fmt.Sprint("sh.helm.release.v1.app-0.v", version)
		secret.Labels = map[string]string{"owner": "helm", "name": "app-0", "status": status, "version": strconv.Itoa(version)}
		_, err = secrets.Create(t.ctx, secret, metav1.CreateOptions{})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// latency spreads the moment at which the pod becomes ready over a two-second poll.
func latency(t *trial) {
	t.repository.Add(chartOf(deployment(`simulate/start: "{{ .Values.value }}"`)))
	for delay := 3 * time.Second; delay < 5*time.Second && t.err == nil; delay += 400 * time.Millisecond {
		t.configure(1, delay.String())
		ready := make(chan time.Time, 1)
		go func() { ready <- podRunning(t.ctx, t) }()
		if t.cli(apply...); t.err == nil {
			t.results.add("From the last pod ready to apply's return", t.contender, sample{wallSeconds: time.Since(<-ready).Seconds()})
		}
		t.cli(destroy...)
	}
}

// podRunning returns when a new pod of the trial's became ready.
func podRunning(ctx context.Context, t *trial) time.Time {
	watcher, err := t.cluster.Typed.CoreV1().Pods(namespace).Watch(ctx, metav1.ListOptions{})
	if err == nil {
		_, err = watchtools.UntilWithoutRetry(ctx, watcher, func(event watch.Event) (bool, error) {
			pod, ok := event.Object.(*corev1.Pod)
			return ok && event.Type == watch.Modified && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning, nil
		})
	}
	if err != nil {
		panic(err)
	}
	return time.Now()
}
