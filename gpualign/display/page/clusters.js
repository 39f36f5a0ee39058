// A link to a melody opens its group, and clears a filter that hides it.
document.addEventListener("click", ({ target }) => {
  const member = document.getElementById(target.closest("a")?.hash.slice(1));
  if (!member) return;
  if (member.closest("[hidden]")) {
    const filter = document.querySelector(".filter");
    filter.value = "";
    filter.dispatchEvent(new Event("input"));
  }
  member.closest("details").open = true;
});
