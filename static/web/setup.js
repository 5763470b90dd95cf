// Picking a provider fills in its address, unless the admin has typed one.
const addresses = JSON.parse(document.getElementById("addresses").textContent);
const { profile, url } = document.getElementById("model-form").elements;

profile.addEventListener("change", () => {
  if (!url.value || Object.values(addresses).includes(url.value)) url.value = addresses[profile.value] ?? "";
});
