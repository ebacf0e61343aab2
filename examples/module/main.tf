# An operator, then an application that uses its CRD. They are destroyed in the reverse order.

terraform {
  required_providers {
    helm = { source = "terraform.local/local/helm" }
  }
}

resource "helm_release" "operator" {
  name             = "operator"
  namespace        = var.namespace
  create_namespace = true
  repository       = var.operator.repository
  chart            = coalesce(var.operator.chart, "${path.module}/charts/operator")
  version          = var.operator.version
  values           = var.operator.values

  wait_ready = true
  crd_policy = "upgrade"
}

resource "helm_release" "application" {
  name       = "application"
  namespace  = var.namespace
  repository = var.application.repository
  chart      = coalesce(var.application.chart, "${path.module}/charts/application")
  version    = var.application.version
  values     = var.application.values

  wait_ready = true
  atomic     = true

  lifecycle {
    precondition {
      condition     = helm_release.operator.ready
      error_message = "The operator is not ready: ${jsonencode(helm_release.operator.health.unready)}"
    }
  }
}
