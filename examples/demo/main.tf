terraform {
  required_providers {
    helm = { source = "terraform.local/local/helm" }
  }
}

resource "helm_release" "shop" {
  name             = "shop"
  namespace        = "demo"
  create_namespace = true
  chart            = "${path.module}/chart"

  wait_ready        = true
  wait_for_deletion = true
}

check "shop_is_ready" {
  assert {
    condition     = helm_release.shop.ready
    error_message = join(", ", [for o in helm_release.shop.health.unready : "${o.kind} ${o.name}: ${o.reason}"])
  }
}
