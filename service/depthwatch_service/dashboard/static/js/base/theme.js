// Light or dark: as the system has it, until the button says otherwise.

const KEY = "depthwatch.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export function startTheme(toggle) {
  const usual = () => (system.matches ? "dark" : "light");
  const current = () => localStorage.getItem(KEY) ?? usual();

  function apply() {
    document.documentElement.dataset.theme = current();
    toggle.setAttribute("aria-pressed", current() === "dark");
    dispatchEvent(new Event("themechange"));
  }

  toggle.onclick = () => {
    const next = current() === "dark" ? "light" : "dark";
    if (next === usual()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, next);
    apply();
  };
  system.addEventListener("change", apply);
  apply();
}
