// The access token: kept for this tab, or on this device if the user asks.

const KEY = "depthwatch.token";

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export function keepToken(value, { remember }) {
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(KEY, value);
}

/** The token's UTF-8 bytes, one to a character, which is how headers and btoa take them. */
export const tokenBytes = () => String.fromCharCode(...new TextEncoder().encode(token()));
