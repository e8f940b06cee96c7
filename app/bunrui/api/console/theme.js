const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export const theme = () => root.dataset.theme ?? (prefersDark.matches ? "dark" : "light");

export function toggleTheme() {
  localStorage.setItem("bunrui-theme", (root.dataset.theme = theme() === "dark" ? "light" : "dark"));
  dispatchEvent(new Event("themechange"));
}

if (localStorage.getItem("bunrui-theme")) root.dataset.theme = localStorage.getItem("bunrui-theme");
prefersDark.addEventListener("change", () => dispatchEvent(new Event("themechange")));
