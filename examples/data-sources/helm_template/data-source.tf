data "helm_template" "db" {
  name         = "db"
  repository   = "oci://registry.example.com/charts"
  chart        = "postgres"
  version      = "1.4.2"
  kube_version = "1.34.0"
  show_only    = ["templates/statefulset.yaml"]
}

output "statefulset" {
  value = data.helm_template.db.manifest
}
