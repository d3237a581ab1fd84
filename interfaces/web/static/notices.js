// Short messages at the foot of the window.

export function notify(message, { refused = false } = {}) {
  const notices = document.getElementById("notices");
  if (!message) return notices.replaceChildren();
  const notice = document.createElement("button");
  notice.className = refused ? "notice refused" : "notice";
  notice.textContent = message;
  notice.onclick = () => notice.remove();
  notices.replaceChildren(notice);
  setTimeout(() => notice.remove(), refused ? 15_000 : 5000);
}
