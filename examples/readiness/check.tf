check "db" {
  assert {
    condition     = helm_release.db.ready
    error_message = jsonencode(helm_release.db.health.unready)
  }
}
