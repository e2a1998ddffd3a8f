name: stock
profile: stock
flags:
  send_anonymous_usage_stats: false
