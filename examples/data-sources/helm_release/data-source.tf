# Waits for a release that another workspace, Flux or the helm CLI installs.
data "helm_release" "cert_manager" {
  name       = "cert-manager"
  namespace  = "cert-manager"
  wait_ready = true
  timeout    = 600
}
