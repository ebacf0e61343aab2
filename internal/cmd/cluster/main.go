// Command cluster runs the local cluster until it is interrupted, for trying
// things by hand.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

func main() {
	cluster, err := testenv.StartCluster(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Printf("The cluster is up until you press Ctrl-C. In another shell:\n\nexport KUBE_CONFIG_PATH=%[1]s KUBECONFIG=%[1]s\n", cluster.Kubeconfig)
	<-ctx.Done()
}
