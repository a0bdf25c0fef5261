-- .fsm specs in Neovim 0.11 or later. Save this as ~/.config/nvim/plugin/fsmgen.lua.

vim.filetype.add({ extension = { fsm = "fsm" } })

vim.lsp.config("fsmgen", {
  cmd = { "fsmgen", "lsp" },
  filetypes = { "fsm" },
  root_markers = { "pyproject.toml", ".git" },
})
vim.lsp.enable("fsmgen")

vim.api.nvim_create_autocmd("FileType", {
  pattern = "fsm",
  callback = function()
    vim.bo.commentstring = "# %s"
    vim.bo.expandtab = true
    vim.bo.shiftwidth = 2
  end,
})
