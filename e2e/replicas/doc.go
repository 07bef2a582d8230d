// Package replicas tests a production deployment: several processes, shared caches,
// an identity provider, and failing dependencies.
package replicas
