package certs

import (
	"crypto/x509"
	"slices"
	"strconv"
	"strings"
)

// The usages that get special treatment. All usages are spelt as in RFC 5280.
const (
	anyUsage         = "anyExtendedKeyUsage"
	serverAuth       = "serverAuth"
	clientAuth       = "clientAuth"
	digitalSignature = "digitalSignature"
)

// Profile is what a certificate may be used for, and under which names. Its JSON form is stored in clusters.
type Profile struct {
	// Usages are its extended key usages, and digitalSignature if it may sign.
	Usages    []string `json:"usages,omitempty"`
	DNSNames  []string `json:"dnsNames,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	URIs      []string `json:"uris,omitempty"`
}

// Profile describes the chain's first certificate. It has only those usages that its intermediates allow too.
func (c Chain) Profile() Profile {
	leaf := c[0]
	profile := Profile{Usages: extendedUsages(leaf), DNSNames: slices.Clone(leaf.DNSNames)}
	for _, intermediate := range c[1:] {
		profile.Usages = commonUsages(profile.Usages, extendedUsages(intermediate))
	}
	// A certificate without the extension keyUsage may do anything.
	if leaf.KeyUsage == 0 || leaf.KeyUsage&x509.KeyUsageDigitalSignature != 0 {
		profile.Usages = append(profile.Usages, digitalSignature)
	}
	for _, address := range leaf.IPAddresses {
		profile.Addresses = append(profile.Addresses, address.String())
	}
	for _, uri := range leaf.URIs {
		profile.URIs = append(profile.URIs, uri.Redacted())
	}
	return profile
}

// extendedUsages returns anyUsage alone for a certificate that is not restricted.
func extendedUsages(certificate *x509.Certificate) (usages []string) {
	for _, usage := range certificate.ExtKeyUsage {
		usages = append(usages, usage.String())
	}
	for _, identifier := range certificate.UnknownExtKeyUsage {
		usages = append(usages, identifier.String())
	}
	if len(usages) == 0 || slices.Contains(certificate.ExtKeyUsage, x509.ExtKeyUsageAny) {
		return []string{anyUsage}
	}
	slices.Sort(usages)
	return slices.Compact(usages)
}

func commonUsages(a, b []string) (common []string) {
	if slices.Contains(a, anyUsage) {
		return b
	}
	for _, usage := range a {
		if (Profile{Usages: b}).Allows(usage) {
			common = append(common, usage)
		}
	}
	return common
}

// Allows reports whether the certificate has a usage.
func (p Profile) Allows(usage string) bool {
	if slices.Contains(p.Usages, usage) {
		return true
	}
	return usage != digitalSignature && slices.Contains(p.Usages, anyUsage)
}

// LostUsages returns the usages that p has and next lacks.
// If p allows any usage, only clientAuth and serverAuth count as its extended usages.
// Subjects, and the usages of roots, are not compared.
func (p Profile) LostUsages(next Profile) []string {
	usages := slices.Clone(p.Usages)
	if i := slices.Index(usages, anyUsage); i >= 0 {
		usages = slices.Replace(usages, i, i+1, clientAuth, serverAuth)
	}
	return slices.DeleteFunc(usages, next.Allows)
}

// LostNames returns the names for which next is not valid.
func (p Profile) LostNames(next Profile) []string {
	return Profile{
		DNSNames:  slices.DeleteFunc(slices.Clone(p.DNSNames), next.coversDNSName),
		Addresses: without(p.Addresses, next.Addresses),
		URIs:      without(p.URIs, next.URIs),
	}.Names()
}

// coversDNSName reports whether the certificate is valid for a DNS name.
// A wildcard matches exactly one label, as in TLS clients.
func (p Profile) coversDNSName(name string) bool {
	_, parent, hasParent := strings.Cut(name, ".")
	return slices.ContainsFunc(p.DNSNames, func(own string) bool {
		if strings.EqualFold(own, name) {
			return true
		}
		return hasParent && strings.EqualFold(own, "*."+parent)
	})
}

// Names returns all the certificate's names, for display. A name with a space or a control character is quoted.
func (p Profile) Names() []string {
	names := slices.Concat(p.DNSNames, p.Addresses, p.URIs)
	for i, name := range names {
		if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			names[i] = strconv.QuoteToASCII(name)
		}
	}
	return names
}

func without(all, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(each string) bool { return slices.Contains(unwanted, each) })
}

// DescribeLostUsages returns the message for a certificate that lacks usages of the certificate that it replaces.
func DescribeLostUsages(next Chain, lost []string) string {
	return next.String() + " has lost the key usage " + strings.Join(lost, " and ") +
		", so peers that need it would refuse the certificate"
}

// DescribeLostNames is DescribeLostUsages for names.
func DescribeLostNames(next Chain, lost []string) string {
	const mostShown = 10
	shown := strings.Join(lost[:min(len(lost), mostShown)], ", ")
	if len(lost) > mostShown {
		shown += " and " + strconv.Itoa(len(lost)-mostShown) + " more"
	}
	return next.String() + " is no longer valid for " + shown +
		", so peers that expect such a name would refuse the certificate"
}

// UsageRule is the built-in rule that refuses the loss of a key usage.
const UsageRule = "key-usage"
