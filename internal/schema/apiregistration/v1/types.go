// Package v1 describes the fields of an APIService, which k8s.io/api lacks.
// The module that has the real type is a whole server, and is not worth requiring for one struct.
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// APIService registers an aggregated API.
type APIService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              APIServiceSpec `json:"spec"`
	Status            any            `json:"status"`
}

// APIServiceSpec says who serves the API.
type APIServiceSpec struct {
	Service               ServiceReference `json:"service"`
	Group                 string           `json:"group"`
	Version               string           `json:"version"`
	InsecureSkipTLSVerify bool             `json:"insecureSkipTLSVerify"`
	CABundle              []byte           `json:"caBundle"`
	GroupPriorityMinimum  int32            `json:"groupPriorityMinimum"`
	VersionPriority       int32            `json:"versionPriority"`
}

// ServiceReference names a Service.
type ServiceReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      int32  `json:"port"`
}
