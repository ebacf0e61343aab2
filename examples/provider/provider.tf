terraform {
  required_providers {
    helm = { source = "terraform.local/local/helm" }
  }
}

provider "helm" {
  kubernetes = {
    config_path    = "~/.kube/config"
    config_context = "staging"
  }
}
