resource "helm_release" "api" {
  name  = "api"
  chart = "./charts/api"

  lifecycle {
    precondition {
      condition     = helm_release.db.ready
      error_message = "The database is ${helm_release.db.health.status}, so the API is left as it is."
    }
  }
}
