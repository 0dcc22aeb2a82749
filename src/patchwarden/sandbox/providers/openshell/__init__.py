"""The OpenShell provider."""
