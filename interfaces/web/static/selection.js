// Selecting rows of the list: all at once, or a range with Shift.

const boxes = () => [...document.querySelectorAll("input[name=task]")];
let anchor = null;

function count() {
  const all = document.getElementById("select-all");
  if (!all) return;
  const chosen = boxes().filter((box) => box.checked).length;
  all.checked = chosen > 0 && chosen === boxes().length;
  all.indeterminate = chosen > 0 && !all.checked;
  document.getElementById("selected").textContent = `${chosen} selected`;
}

document.addEventListener("click", ({ target, shiftKey }) => {
  if (target.id === "select-all") {
    for (const box of boxes()) box.checked = target.checked;
  } else if (target.name === "task") {
    const ends = [boxes().indexOf(anchor), boxes().indexOf(target)].sort((a, b) => a - b);
    if (shiftKey && ends[0] >= 0) for (const box of boxes().slice(ends[0], ends[1] + 1)) box.checked = target.checked;
    anchor = target;
  } else return;
  count();
});
document.addEventListener("page:updated", count);
