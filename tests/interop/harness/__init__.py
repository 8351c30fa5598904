"""The set-up that every suite shares: a real gateway, and loopback peers for it."""
