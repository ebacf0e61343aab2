package testenv

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

//go:embed stages.yaml
var stages []byte

func (c *Cluster) startNode(ctx context.Context) error {
	logs := http.NewServeMux()
	logs.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", c.serveLog)
	c.kubelet = c.Serve(logs)

	capacity := corev1.ResourceList{"cpu": resource.MustParse("1k"), "memory": resource.MustParse("1Ti"), "pods": resource.MustParse("1M")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node", Labels: map[string]string{corev1.LabelHostname: "node", corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		},
	}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(c.kubelet.Listener.Addr().(*net.TCPAddr).Port)
	if _, err := c.Typed.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := os.WriteFile(c.servers.path("stages.yaml"), stages, 0o600); err != nil {
		return err
	}
	err := c.servers.start("kwok", "--kubeconfig=admin.kubeconfig", "--config=stages.yaml",
		"--manage-all-nodes", "--node-ip=127.0.0.1", "--node-lease-duration-seconds=0")
	if err != nil {
		return err
	}
	return c.runFirstPod(ctx)
}

func (c *Cluster) runFirstPod(ctx context.Context) error {
	if err := c.CreateNamespace(ctx, "first-pod"); err != nil {
		return err
	}
	pods := c.Typed.CoreV1().Pods("first-pod")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "first"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return err
	}
	return c.servers.await(ctx, "the first pod", func(ctx context.Context) error {
		pod, err := pods.Get(ctx, "first", metav1.GetOptions{})
		if err == nil && pod.Status.Phase != corev1.PodRunning {
			err = fmt.Errorf("it is %s", pod.Status.Phase)
		}
		return err
	})
}

// serveLog is the kubelet's log endpoint: a pod's log is its simulate/log annotation.
func (c *Cluster) serveLog(w http.ResponseWriter, r *http.Request) {
	pod, err := c.Typed.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	lines := slices.Collect(strings.Lines(pod.Annotations["simulate/log"]))
	if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
		lines = lines[max(0, len(lines)-tail):]
	}
	_, _ = io.WriteString(w, strings.Join(lines, ""))
}

// Simulate sets one of the annotations of stages.yaml on the pods of a
// namespace that match a label selector.
func (c *Cluster) Simulate(ctx context.Context, namespace, selector, annotation, value string) error {
	pods := c.Typed.CoreV1().Pods(namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	if len(list.Items) == 0 {
		return fmt.Errorf("no pod in %s matches %q", namespace, selector)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, "simulate/"+annotation, value)
	for _, pod := range list.Items {
		if _, err := pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}
