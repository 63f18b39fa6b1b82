name: tiny
