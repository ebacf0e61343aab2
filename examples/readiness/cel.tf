resource "helm_release" "db" {
  name       = "db"
  chart      = "./charts/postgres"
  wait_ready = true

  readiness = {
    checks = [{
      kind   = "Cluster"
      group  = "postgresql.cnpg.io"
      ready  = "status.readyInstances == spec.instances"
      failed = "status.phase.contains('unrecoverable')"
    }]
    ignore        = [{ kind = "ExternalSecret", name = "optional" }]
    failure_grace = 300
  }
}
