package chat

import (
	"errors"
	"net/url"
)

type discord struct{ username string }

const discordSuppressEmbeds = 1 << 2

func parseDiscord(address *url.URL) (*Target, error) {
	token := address.User.Username()
	if token == "" || address.Host == "" {
		return nil, errors.New("a Discord URL has the form discord://TOKEN@WEBHOOK_ID")
	}
	options := optionsOf(address)
	endpoint := "https://discord.com/api/webhooks/" + url.PathEscape(address.Host) + "/" + url.PathEscape(token)
	if thread := options["thread_id"]; thread != "" {
		endpoint += "?thread_id=" + url.QueryEscape(thread)
	}
	return newTarget(discord{username: options["username"]}, endpoint), nil
}

func (d discord) payload(group Group) any {
	payload := map[string]any{
		"content":          group.markdown(),
		"allowed_mentions": map[string]any{"parse": []string{}},
		"flags":            discordSuppressEmbeds,
	}
	if d.username != "" {
		payload["username"] = d.username
	}
	return payload
}
